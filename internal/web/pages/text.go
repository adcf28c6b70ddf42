package pages

import (
	"fmt"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/words"
)

// Whatever a person, an agent or a tracker wrote reaches a page through line, excerpt or markdown.
// The templates escape markup; these show the characters that would hide or reorder text.

func line(text string) string { return words.OneLine(text) }

func excerpt(text string, limit int) string { return model.Printable(model.Clip(text, limit)) }

// sentence starts a phrase of Podium's own with a capital.
func sentence(phrase string) string {
	if first, size := utf8.DecodeRuneInString(phrase); unicode.IsLower(first) {
		return string(unicode.ToUpper(first)) + phrase[size:]
	}
	return phrase
}

func count(n int) string { return humanize.Comma(int64(n)) }

// compact writes a large number in a few characters.
func compact(n int64) string {
	value, prefix := humanize.ComputeSI(float64(n))
	return humanize.FtoaWithDigits(value, 1) + prefix
}

// clock is in the server's zone, as are the times within reasons.
func clock(moment time.Time) string { return plan.Clock(moment, time.Now()) }

// percent sets a CSS property to a fraction of the whole.
func percent(property string, fraction float64) templ.SafeCSS {
	return templ.SafeCSS(fmt.Sprintf("%s:%.2f%%;", property, 100*min(1, max(0, fraction))))
}
