package review

import (
	"context"
	"io"

	"podium/internal/model"
	"podium/internal/project"
)

// Span is the two commits between which an issue's own change lies.
type Span struct {
	Identifier string `json:"identifier"`
	Branch     string `json:"branch"`
	Base       string `json:"base"`
	Commit     string `json:"commit"`
	model.Change
}

// SpanOf says what Diff would show of an issue, without the cost of showing it.
func SpanOf(ctx context.Context, p *project.Project, issue *model.Issue) (Span, error) {
	work, err := currentWork(ctx, p, issue)
	return Span{Identifier: issue.Identifier, Branch: work.Branch, Base: work.Base, Commit: work.Head, Change: work.Change}, err
}

// Diff writes an issue's own change, without its blockers', as a patch or a summary.
// An issue with no change has an empty one.
func Diff(ctx context.Context, p *project.Project, name string, stat bool, out io.Writer) (Span, error) {
	issue, err := find(p, name)
	if err != nil {
		return Span{}, err
	}
	span, err := SpanOf(ctx, p, issue)
	if err != nil || span.Branch == "" {
		return span, err
	}
	repo, err := p.RepoWith(ctx, &issue.Work)
	if err != nil {
		return span, err
	}
	return span, repo.Diff(ctx, span.Base, span.Commit, stat, out)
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
