package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
)

const pageRequests = 20

// Each page must show its words, so that an error or an empty page does not pass as a fast one. KEY is the issue with the transcript.
var pages = []struct{ path, words string }{
	{"/", "long.txt"}, {"/board", "Imported issue"}, {"/graph", "Imported issue"}, {"/issues/KEY", "Created the file."},
	{"/issues/KEY/diff", "long.txt"}, {"/channels", "Channels"}, {"/activity", "KEY"},
}

func pagesRow(ctx context.Context, s *suite) (results []result, err error) {
	// With fewer open issues, the small project's pages would show less than the large one's.
	small, err := timePages(ctx, s, 100, 100, 100)
	if err != nil {
		return nil, err
	}
	large, err := timePages(ctx, s, 10_000, 1000, 100_000)
	if err != nil {
		return nil, err
	}
	for i, page := range pages {
		results = append(results, result{
			work: "`" + page.path + "`, 10,000 issues and 100,000 events", figures: large[i],
			against: []baseline{{name: "100 and 100", figures: small[i], target: atMostTimes(2)}},
		})
	}
	return results, nil
}

// timePages changes the project before each request, so that no page is served from what the last one worked out.
func timePages(ctx context.Context, s *suite, issues, open, events int) ([]samples, error) {
	times := make([]samples, len(pages))
	return times, s.inScratch(ctx, smallRepository, func(ctx context.Context, place *scratch) error {
		p, key, err := fillProject(ctx, s.podium, place, issues, open, events)
		if err != nil {
			return err
		}
		site, err := p.serveSite(ctx, nil)
		if err != nil {
			return err
		}
		defer site.stop()
		for round := range pageRequests * s.runs {
			for i, page := range pages {
				if _, _, err := site.ask(http.MethodPatch, "/api/v1/issues/"+key, fmt.Sprintf(`{"description":"Edit %d-%d"}`, round, i)); err != nil {
					return err
				}
				if err := sleep(ctx, sitePollGap); err != nil {
					return err
				}
				answer, took, err := site.ask(http.MethodGet, strings.Replace(page.path, "KEY", key, 1), "")
				if err != nil {
					return err
				}
				if words := strings.Replace(page.words, "KEY", key, 1); !bytes.Contains(answer, []byte(words)) {
					return fmt.Errorf("%s does not show %q", page.path, words)
				}
				times[i] = append(times[i], took)
			}
		}
		return nil
	})
}

// fillProject gives a paused project in which some of the issues are queued, the rest are done, and one more is in review with a transcript.
func fillProject(ctx context.Context, tool podium, place *scratch, issues, open, events int) (p *podiumProject, key string, err error) {
	if p, err = tool.openBoard(ctx, place, backlog{}); err != nil {
		return nil, "", err
	}
	if key, err = p.create(ctx, task(fmt.Sprint("long.txt say ", events))); err != nil {
		return nil, "", err
	}
	if _, err := p.drain(ctx); err != nil {
		return nil, "", err
	}
	if _, err := output(p.command(ctx, "pause")); err != nil {
		return nil, "", err
	}
	transcript, err := output(p.command(ctx, "logs", key))
	if said := bytes.Count(transcript, []byte("Created the file.")); err != nil || said < events {
		return nil, "", fmt.Errorf("the transcript has %d of %d messages: %w", said, events, err)
	}
	rows, path := finishedSheet(issues), place.path("issues.csv")
	copy(rows, plannedSheet(open))
	if err := rows.save(path); err != nil {
		return nil, "", err
	}
	if _, err := output(p.command(ctx, "board", "import", path)); err != nil {
		return nil, "", err
	}
	return p, key, flushDisk(ctx)
}
