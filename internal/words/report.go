package words

import (
	"cmp"
	"fmt"
	"strings"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/review"
)

// GroupTitles head the groups of a report.
var GroupTitles = map[review.Group]string{
	review.GroupReady:      "Ready for review",
	review.GroupQuestion:   "Needs an answer",
	review.GroupFailed:     "Failed",
	review.GroupUnderWay:   "Under way",
	review.GroupLanded:     "Landed",
	review.GroupDone:       "Done without landing",
	review.GroupNotStarted: "Not started",
}

// Headline sums a report up.
func Headline(report *review.Report) string {
	var parts []string
	for _, group := range review.Groups() {
		if n := report.Counts[group]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, strings.ToLower(GroupTitles[group])))
		}
	}
	text := "Nothing to report."
	if len(parts) > 0 {
		text = strings.Join(parts, ", ") + "; " + Spent(report.Spend) + "."
	}
	if report.Earlier > 0 {
		text += " Also waiting for you, from earlier: " + model.Count(report.Earlier, "issue") + "."
	}
	return text
}

// Facts are a line's size and verdict, where it has them.
func Facts(line *review.Line) (size string, verdict Text) {
	switch {
	case line.Type == model.Research:
		return "research", Text{}
	case line.Branch == nil:
		return "no change", Text{}
	default:
		return line.Change.String(), Checked(line.Checks)
	}
}

// Checked words a verdict.
func Checked(verdict *model.Verdict) Text {
	verdict = cmp.Or(verdict, new(model.Verdict))
	text := plan.ExplainVerdict(*verdict)
	switch *verdict {
	case model.Passed:
		return Good(text)
	case model.Failed:
		return Bad(text)
	default:
		return Warn(text)
	}
}
