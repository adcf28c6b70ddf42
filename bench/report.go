package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const reportIssues = 1000

// reportRow drains once and reads many times, since neither reader changes what is in review.
func reportRow(ctx context.Context, s *suite) ([]result, error) {
	var reports, diffs samples
	err := s.inScratch(ctx, smallRepository, func(ctx context.Context, place *scratch) error {
		p, issues, err := fillReview(ctx, s.podium, place)
		if err != nil {
			return err
		}
		if err := requireFullReport(ctx, p, issues); err != nil {
			return err
		}
		for range s.runs {
			report, err := timed(p.command(ctx, "report"))
			if err != nil {
				return err
			}
			diff, err := diffEach(ctx, place, issues)
			if err != nil {
				return err
			}
			reports, diffs = append(reports, report), append(diffs, diff)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return []result{{
		work:    "`report`, 1,000 issues in review",
		figures: reports,
		against: []baseline{{name: "`git diff --stat` for each", figures: diffs, target: timesFaster(10)}},
	}}, nil
}

func fillReview(ctx context.Context, tool podium, place *scratch) (*podiumProject, []podiumIssue, error) {
	tasks := newTasks(reportIssues)
	p, err := tool.openBoard(ctx, place, backlog{waiting: tasks})
	if err != nil {
		return nil, nil, err
	}
	if _, err := p.drain(ctx); err != nil {
		return nil, nil, err
	}
	if _, err := verify(ctx, p, tasks); err != nil {
		return nil, nil, err
	}
	issues, err := p.issues(ctx)
	if err != nil {
		return nil, nil, err
	}
	return p, issues, flushDisk(ctx)
}

// requireFullReport keeps a report that leaves issues out from passing as a fast one.
func requireFullReport(ctx context.Context, p *podiumProject, issues []podiumIssue) error {
	printed, err := output(p.command(ctx, "report"))
	if err != nil {
		return err
	}
	words := strings.Fields(string(printed))
	for _, issue := range issues {
		if !slices.Contains(words, issue.Identifier) {
			return fmt.Errorf("the report leaves out %s", issue.Identifier)
		}
	}
	return nil
}

func diffEach(ctx context.Context, place *scratch, issues []podiumIssue) (time.Duration, error) {
	began := time.Now()
	for _, issue := range issues {
		if _, err := output(place.command(ctx, "git", "diff", "--stat", "main..."+issue.Branch)); err != nil {
			return 0, err
		}
	}
	return time.Since(began), nil
}
