package review

import (
	"context"
	"io"
	"os"
	"strings"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/tail"
)

// SpanOf says what Diff would show of an issue, without the cost of showing it.
func SpanOf(ctx context.Context, p *project.Project, issue *model.Issue) (Span, error) {
	work, err := currentWork(ctx, p, issue)
	return Span{Identifier: issue.Identifier, Branch: work.Branch, Base: work.Base, Commit: work.Head, Change: work.Change}, err
}

// DiffOf writes the patch of exactly that span, though the issue may have moved on. With sinceLook,
// which takes an issue that was sent back, it writes what has changed since then, less whatever came with a newer base.
func DiffOf(ctx context.Context, p *project.Project, issue *model.Issue, span Span, sinceLook bool, out io.Writer) error {
	repo, err := p.RepoWith(ctx, &issue.Work)
	if err != nil {
		return err
	}
	from := span.Base
	if looked := issue.Work.Looked; sinceLook {
		then, err := repo.Replay(ctx, looked.Base, looked.Commit, span.Base)
		if err != nil {
			return err
		}
		from = then.Tree
	}
	return repo.Diff(ctx, from, span.Commit, false, out)
}

// CheckLogOf returns the last limit bytes of an attempt's checks' output, or nothing if it ran none.
func CheckLogOf(p *project.Project, attempt int64, limit int) string {
	if file, err := os.Open(p.LogOf(attempt, project.CheckLog)); err == nil {
		defer file.Close()
		return p.Redactor.Redact(tail.Of(file, limit))
	}
	if !p.Store.Shared() {
		return ""
	}
	shared, _ := store.Get(p.Store, func(tx *store.Tx) (string, error) { return tx.CheckLog(attempt) })
	return tail.Of(strings.NewReader(shared), limit)
}
