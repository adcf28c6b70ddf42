package review

import (
	"context"
	"io"
	"strings"

	"podium/internal/model"
	"podium/internal/patch"
	"podium/internal/project"
	"podium/internal/workspace"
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
	if err != nil {
		return span, err
	}
	return span, Patch(ctx, p, issue, span, stat, out)
}

// Patch is Diff for exactly that span, though the issue may have moved on.
func Patch(ctx context.Context, p *project.Project, issue *model.Issue, span Span, stat bool, out io.Writer) error {
	if span.Branch == "" {
		return nil
	}
	repo, err := p.RepoWith(ctx, &issue.Work)
	if err != nil {
		return err
	}
	return repo.Diff(ctx, span.Base, span.Commit, stat, out)
}

// Files reads that patch, in bounded memory. With sinceLook,
// which takes an issue that was sent back, it reads what has changed since then, less whatever came with a newer base.
func Files(ctx context.Context, p *project.Project, issue *model.Issue, span Span, sinceLook bool) ([]patch.File, error) {
	if span.Branch == "" {
		return nil, nil
	}
	repo, err := p.RepoWith(ctx, &issue.Work)
	if err != nil {
		return nil, err
	}
	from := span.Base
	if looked := issue.Work.Looked; sinceLook {
		then, err := repo.Replay(ctx, looked.Base, looked.Commit, span.Base)
		if err != nil {
			return nil, err
		}
		from = then.Tree
	}
	var reader patch.Reader
	if err := repo.Diff(ctx, from, span.Commit, false, &reader); err != nil {
		return nil, err
	}
	return reader.Files()
}

// currentWork is an issue's work with whatever a person has committed to its branch.
func currentWork(ctx context.Context, p *project.Project, issue *model.Issue) (model.Work, error) {
	work := issue.Work
	if work.Branch == "" || issue.LiveRun != 0 || work.Landed != "" && work.Pull != nil || p.Store.Shared() {
		return work, nil
	}
	repo, err := p.RepoAt(ctx, work.Remote)
	if err != nil {
		return work, err
	}
	if work.Landed != "" {
		return landedWork(ctx, repo, issue)
	}
	if repo.Lacks(work.Head) {
		return work, model.Errorf(model.CodeRepository, "the repository no longer has the work of %s, as when it is cloned anew; `podium retry %s` starts it afresh",
			issue.Identifier, issue.Identifier)
	}
	adopted, err := repo.Adopt(ctx, &work)
	if err == nil && adopted {
		var size model.Change
		size, err = repo.Measure(work.Base, work.Head, workspace.Watched{})
		work.Change.Files, work.Change.Added, work.Change.Removed = size.Files, size.Added, size.Removed
	}
	return work, err
}

// landedWork has the commit that landed stand in for checkpoints that have expired, if that holds this issue's change alone.
func landedWork(ctx context.Context, repo *workspace.Repo, issue *model.Issue) (model.Work, error) {
	work := issue.Work
	if !repo.Lacks(work.Head) {
		return work, nil
	}
	message, err := repo.Message(ctx, work.Landed)
	if err != nil {
		return work, err
	}
	// A task lands in its team's commit, and a change that the base had already in none.
	if !strings.HasSuffix(strings.TrimSpace(message), issue.Trailer()) {
		return work, model.Errorf(model.CodeNotFound, "the checkpoints of %s have expired, and it landed in no commit of its own; %s has its change as of %s",
			issue.Identifier, work.Onto, model.Short(work.Landed))
	}
	work.Head = work.Landed
	work.Base, err = repo.Resolve(work.Landed + "^")
	return work, err
}
