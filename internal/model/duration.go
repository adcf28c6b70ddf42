package model

import (
	"errors"
	"strings"
	"time"
)

// ParseDuration reads a length of time as a person gives it anywhere: 500ms, 90s, 1h30m, 2d.
func ParseDuration(text string) (time.Duration, error) {
	const longest = 10_000 * Day
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && !strings.ContainsAny(days, "hms") {
		text, scale = days+"h", 24
	}
	span, err := time.ParseDuration(text)
	if err != nil || span < 0 || span > longest/scale {
		return 0, errors.New("it must be a duration such as 90s, 30m, 8h or 2d")
	}
	return span * scale, nil
}
