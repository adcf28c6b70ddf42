package cli

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/words"
)

var errEnough = errors.New("enough of the patch is shown")

// patchPrinter prints a patch as git writes it, and ends git once room has run out.
type patchPrinter struct {
	out     *printer
	room    int
	partial []byte
}

func (w *patchPrinter) Write(data []byte) (int, error) {
	if len(w.partial)+len(data) > w.room {
		w.out.Patch(model.Clip(string(w.partial)+string(data), w.room))
		return 0, errEnough
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	if end > 0 {
		w.out.Patch(string(w.partial) + string(data[:end]))
		w.room, w.partial = w.room-len(w.partial)-end, w.partial[:0]
	}
	w.partial = append(w.partial, data[end:]...)
	return len(data), nil
}

// printWork prints the diff, or the draft, up to about limit bytes.
func (a *app) printWork(ctx context.Context, p *project.Project, d *review.Dossier, limit int) error {
	if d.Type == model.Research {
		a.out.Printf("\n%s\n", strings.TrimSpace(model.Clip(d.Draft, limit)))
		return nil
	}
	a.out.Printf("\n")
	err := review.Patch(ctx, p, d.Issue, d.Span, false, &patchPrinter{out: a.out, room: limit})
	if errors.Is(err, errEnough) {
		a.out.Printf("\n%s\n", words.Warn("The diff goes on; d shows all of it."))
		return nil
	}
	return err
}

// printDossiers is `review` for a file, a pipe or a program.
func (a *app) printDossiers(ctx context.Context, p *project.Project, chosen []review.Approval) error {
	type withDiff struct {
		*review.Dossier
		Diff string `json:"diff"`
	}
	all := make([]withDiff, len(chosen))
	for i := range chosen {
		dossier, err := review.Inspect(ctx, p, chosen[i].Name)
		var patch strings.Builder
		if err == nil && a.json {
			err = review.Patch(ctx, p, dossier.Issue, dossier.Span, false, &patch)
		}
		if err != nil {
			return err
		}
		all[i] = withDiff{dossier, patch.String()}
	}
	if a.json {
		return a.encode(all)
	}
	for _, one := range all {
		a.printSummary(one.Dossier)
		if err := a.printWork(ctx, p, one.Dossier, math.MaxInt); err != nil {
			return err
		}
		if a.printCheckLog(one.Dossier); one.State == model.Review {
			a.out.Printf("\nNext: podium approve %[1]s, podium rework %[1]s --message TEXT, or podium reject %[1]s\n\n", one.Identifier)
		}
	}
	return nil
}
