package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	soakIssues = 10
	// soakRest follows each round, and is long enough for the scheduler's idle helpers to end.
	soakRest = 10 * time.Second
)

var flat = target{limit: 1.2, words: "at most 1.2×"}

// levels are a daemon's, after each round of work.
type levels struct {
	memory             sizes
	goroutines, opened counts
	// growth is of the disk, in KiB for each issue of the round.
	growth counts
}

// soakRow compares the last quarter of a long stretch of mixed work with the second. The first is for warming up.
func soakRow(ctx context.Context, s *suite) ([]result, error) {
	if s.soak == 0 {
		return nil, nil
	}
	var all levels
	err := s.inScratch(ctx, smallRepository, func(ctx context.Context, place *scratch) error {
		p, err := s.podium.openBoard(ctx, place, backlog{}, "checks: ['true']\n")
		if err != nil {
			return err
		}
		site, err := p.serveSite(ctx, nil)
		if err != nil {
			return err
		}
		defer site.stop()
		var disk size
		for end := time.Now().Add(s.soak); time.Now().Before(end) || len(all.memory) < 4; {
			if err := errors.Join(mixedRound(site.alive, p, site), sleep(site.alive, soakRest)); err != nil {
				return err
			}
			before := disk
			disk = place.diskUse()
			if err := all.measure(site, (disk-before)/soakIssues); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("%s of mixed work, %d issues; in its last quarter, ", s.soak, soakIssues*len(all.memory))
	return []result{
		quarters(work+"private memory", all.memory), quarters(work+"goroutines", all.goroutines),
		quarters(work+"open files", all.opened), quarters(work+"KiB of disk for each issue", all.growth),
	}, nil
}

func quarters[Series series[Value], Value any](work string, all Series) result {
	quarter := len(all) / 4
	return result{work: work, figures: all[len(all)-quarter:], against: []baseline{{name: "The second quarter", figures: all[quarter : 2*quarter], target: flat}}}
}

// mixedRound files issues, of which one is cancelled in mid-turn, one sent back, one rejected and the rest landed.
func mixedRound(ctx context.Context, p *podiumProject, site *site) (err error) {
	run := func(args ...string) {
		if err == nil {
			_, err = output(p.command(ctx, args...))
		}
	}
	await := func(identifier, state string) {
		for issue := (podiumIssue{}); err == nil && issue.State != state; {
			if err = errors.Join(sleep(ctx, podiumPollGap), p.query(ctx, &issue, "board", "show", identifier)); issue.State == "parked" {
				err = issue.requireReview()
			}
		}
	}
	tasks := ordered(newTasks(soakIssues), "say 20")
	tasks[0] = "held.txt hold"
	identifiers := make([]string, len(tasks))
	for i := 0; i < len(tasks) && err == nil; i++ {
		identifiers[i], err = p.create(ctx, tasks[i])
	}
	held, reworked, rejected := identifiers[0], identifiers[1], identifiers[2]
	for _, identifier := range identifiers[1:] {
		await(identifier, "review")
	}
	run("cancel", held)
	run("reject", rejected)
	run("rework", reworked, "--message", tasks[1].title())
	await(reworked, "review")
	for _, path := range []string{"/", "/issues/" + reworked, "/issues/" + reworked + "/diff", statePath} {
		if err == nil {
			_, _, err = site.ask(http.MethodGet, path, "")
		}
	}
	run("approve", "--all")
	await(reworked, "done")
	return err
}

func (l *levels) measure(s *site, growth size) error {
	metrics, _, err := s.ask(http.MethodGet, "/metrics", "")
	if err != nil {
		return err
	}
	var goroutines int
	_, sample, _ := strings.Cut(string(metrics), "\npodium_goroutines ")
	_, scanErr := fmt.Sscan(sample, &goroutines)
	memory, memoryErr := s.process.memory("RssAnon")
	opened, err := os.ReadDir(filepath.Join("/proc", strconv.Itoa(int(s.process)), "fd"))
	l.memory, l.goroutines = append(l.memory, memory), append(l.goroutines, goroutines)
	l.opened, l.growth = append(l.opened, len(opened)), append(l.growth, int(growth/kibibyte))
	log.Printf("  %s, %d goroutines, %d open files, %d KiB more for each issue", sizes{memory}, goroutines, len(opened), growth/kibibyte)
	return errors.Join(scanErr, memoryErr, err)
}

func (s *scratch) diskUse() (total size) {
	_ = filepath.WalkDir(s.dir, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil {
			total += size(info.Size())
		}
		return nil
	})
	return total
}
