package workflow

import (
	"strings"
	"time"
)

// Hours is the part of each day in which new runs may start.
type Hours struct {
	// From and To are minutes after midnight. To is the earlier if the hours cross it.
	From, To int
	Zone     *time.Location
	// Text is how the file has them.
	Text string
}

// readHours returns nil for no limit.
func readHours(v value) *Hours {
	text := v.text()
	if text == "" {
		return nil
	}
	from, rest, _ := strings.Cut(strings.Replace(text, "–", "-", 1), "-")
	to, zone, _ := strings.Cut(strings.TrimSpace(rest), " ")
	hours, valid := &Hours{Zone: time.Local, Text: text}, true
	for into, clock := range map[*int]string{&hours.From: strings.TrimSpace(from), &hours.To: to} {
		at, err := time.Parse("15:04", strings.Replace(clock, "24:00", "00:00", 1))
		*into, valid = 60*at.Hour()+at.Minute(), valid && err == nil
	}
	if !valid || hours.From == hours.To {
		v.mustBe(`two different times of day, and a zone if it is not this machine's, as in "22:00-06:00 Europe/Berlin"`)
		return nil
	}
	if zone = strings.TrimSpace(zone); zone != "" {
		var err error
		if hours.Zone, err = time.LoadLocation(zone); err != nil {
			v.fail("has the unknown time zone %q; use a name such as Europe/Berlin or UTC", shorten(zone))
			return nil
		}
	}
	return hours
}

// Opens returns when the hours next begin, or the zero time if a moment lies within them.
func (h *Hours) Opens(now time.Time) time.Time {
	if h == nil {
		return time.Time{}
	}
	now = now.In(h.Zone)
	minute := 60*now.Hour() + now.Minute()
	if begun, ended := minute >= h.From, minute >= h.To; begun && !ended || h.To < h.From && (begun || !ended) {
		return time.Time{}
	}
	for day := now.Day(); ; day++ {
		if opens := time.Date(now.Year(), now.Month(), day, 0, h.From, 0, 0, h.Zone); opens.After(now) {
			return opens
		}
	}
}
