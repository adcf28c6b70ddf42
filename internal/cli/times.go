package cli

import (
	"time"

	"podium/internal/model"
)

// direction says whether a moment that a person gives lies ahead or behind.
type direction int

const (
	future direction = 1
	past   direction = -1
)

// moment reads a time of day (the nearest one in the direction), a date, a full time, or a duration from now.
func moment(flag, text string, now time.Time, way direction) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if span, err := model.ParseDuration(text); err == nil {
		return now.Add(time.Duration(way) * span), nil
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			on := func(day int) time.Time {
				return time.Date(now.Year(), now.Month(), now.Day()+day, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			}
			if on(0).Compare(now) == int(way) {
				return on(0), nil
			}
			return on(int(way)), nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04", time.DateTime, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, model.Errorf(model.CodeInvalid, "%s must be a time such as 07:00 or 2030-01-31, or a duration such as 8h or 2d, not %q", flag, text)
}

// span reads a --for flag, which may be empty.
func span(text string) (time.Duration, error) {
	duration, err := model.ParseDuration(text)
	if text != "" && (err != nil || duration <= 0) {
		return 0, model.Errorf(model.CodeInvalid, "--for must be a duration such as 90m, 8h or 2d, not %q", text)
	}
	return duration, nil
}

// duration is a flag that, unlike pflag's, takes days and refuses a negative.
type duration time.Duration

func (*duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // The help shows any other text as a default.
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	span, err := model.ParseDuration(text)
	*d = duration(span)
	return err
}
