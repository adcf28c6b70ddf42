package workflow

import (
	"testing"
	"time"
)

func TestHoursOpenByTheClockOfTheirZone(t *testing.T) {
	for _, test := range []struct{ hours, now, opens string }{
		{"22:00-06:00 Europe/Berlin", "2030-01-10T20:59:00Z", "2030-01-10T21:00:00Z"},
		{"22:00-06:00 Europe/Berlin", "2030-01-10T21:00:00Z", ""},
		{"22:00-06:00 Europe/Berlin", "2030-01-11T04:59:00Z", ""},
		{"22:00-06:00 Europe/Berlin", "2030-07-11T04:00:00Z", "2030-07-11T20:00:00Z"},
		{"9:00 – 17:00 UTC", "2030-01-10T17:00:00Z", "2030-01-11T09:00:00Z"},
		{"20:00-24:00 UTC", "2030-01-10T23:59:00Z", ""},
	} {
		now, err := time.Parse(time.RFC3339, test.now)
		must(t, err)
		got := ""
		if opens := mustLoad(t, "---\nhours: "+test.hours+"\n---\n").Hours.Opens(now); !opens.IsZero() {
			got = opens.UTC().Format(time.RFC3339)
		}
		if got != test.opens {
			t.Errorf("at %s, %s opens at %q, want %q", test.now, test.hours, got, test.opens)
		}
	}
}
