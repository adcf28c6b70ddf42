package pages

import (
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
	report, err := desk.PerOutlook(r.view, reportKey{}, func() (*review.Digest, error) {
		return review.DigestOf(r.ctx, r.project, r.view.Outlook, &r.history)
	})
	if err != nil {
		return page{}, err
	}
	var groups []reportGroup
	for _, group := range review.Groups() {
		total, size := report.Counts[group], 10
		if group == review.GroupReady {
			size = 25
		}
		if total > 0 {
			paging := r.paging(string(group), total, size)
			lines, err := report.Part(group, paging.from, paging.to)
			if err != nil {
				return page{}, err
			}
			groups = append(groups, reportGroup{group, lines, paging})
		}
	}
	return page{title: "Report", tab: "/", body: reportBody(r, report.Report, groups)}, nil
}

// orEmpty reads a text that may be null.
func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
