package pages

import (
	"time"

	"podium/internal/desk"
	"podium/internal/review"
)

// reportGroup is the part of a group that is shown.
type reportGroup struct {
	group  review.Group
	lines  []review.Line
	paging paging
}

type reportKey struct{}

func reportPage(r *request) (page, error) {
	report, err := desk.PerOutlook(r.view, reportKey{}, func() (*review.Report, error) {
		return review.ReportOn(r.ctx, r.project, r.view.Outlook, time.Time{})
	})
	if err != nil {
		return page{}, err
	}
	var groups []reportGroup
	rest := report.Lines
	for _, group := range review.Groups() {
		total, size := report.Counts[group], 10
		if group == review.GroupReady {
			size = 25
		}
		if total > 0 {
			lines, paging := paged(r, string(group), rest[:total], size)
			groups, rest = append(groups, reportGroup{group, lines, paging}), rest[total:]
		}
	}
	return page{title: "Report", tab: "/", body: reportBody(r, report, groups)}, nil
}

// orEmpty reads a text that may be null.
func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
