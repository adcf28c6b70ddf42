// Package pulls opens the pull requests of approved work, and follows them to their merge.
package pulls

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/tracker"
	"podium/internal/tracker/github"
	"podium/internal/workflow"
)

// Keeper is a project's way to its pull requests.
type Keeper struct {
	project *project.Project
	log     *slog.Logger
	gate    *tracker.Gate
	// Save stores a move that a pull request has caused.
	Save func(*store.Tx, *workflow.Workflow, *model.Issue) error
	// Confirm, if set, brings an issue up to date with its ticket.
	Confirm func(context.Context, *model.Issue) error
	// Merged, if set, is told of each issue that a merge has closed.
	Merged func(*model.Issue)

	link atomic.Pointer[link]
	follower
}

type link struct {
	*github.Pulls
	workflow *workflow.Workflow
}

// New sends nothing yet. gate is the one that the token's other requests pass. The workflow must use GitHub.
func New(p *project.Project, wf *workflow.Workflow, gate *tracker.Gate, log *slog.Logger) *Keeper {
	k := &Keeper{project: p, log: log, gate: gate, follower: follower{woken: model.NewBell()}}
	k.Reconfigure(wf)
	return k
}

// Reconfigure puts a reloaded workflow in force.
func (k *Keeper) Reconfigure(wf *workflow.Workflow) {
	k.link.Store(&link{github.NewPulls(wf.GitHub(), k.project.TokenSource(wf.GitHub()), k.gate), wf})
}

// RepoOf is the owner/name of the repository at an address. ticket may be nil.
func RepoOf(wf *workflow.Workflow, address string, ticket *model.Ticket) (string, error) {
	site, _ := url.Parse(wf.GitHub().WebURL())
	switch {
	case wf.Repository.Slug != "":
		return wf.Repository.Slug, nil
	case ticket != nil && ticket.Repo != "" && ticket.CloneURL == address:
		return ticket.Repo, nil
	case strings.Contains(address, site.Host+"/") || strings.Contains(address, "@"+site.Hostname()+":"):
		return workflow.SlugOf(address), nil
	case len(wf.Tracker.Repos) == 1 && address != "":
		return wf.Tracker.Repos[0], nil
	}
	return "", tracker.Misconfigured("repository.slug", "is needed for pull requests, because %s is not on %s; or set delivery.mode to merge or branch",
		cmp.Or(address, "the project has no origin, and so"), site.Host)
}

// Find returns a pull request that the issue has already and that Podium has not recorded, or nil:
// one on its branch, as a crash leaves, or an open one that would close its ticket and passes fit.
func (k *Keeper) Find(ctx context.Context, issue *model.Issue, fit func(*model.Pull) bool) (*model.Pull, error) {
	l, work := k.link.Load(), &issue.Work
	repo, err := RepoOf(l.workflow, work.Remote, issue.Ticket)
	if err != nil {
		return nil, err
	}
	var found []model.Pull
	if work.Branch != "" {
		if found, err = l.OfBranch(ctx, repo, work.Branch); err != nil {
			return nil, err
		}
	}
	for _, pull := range slices.Backward(found) {
		// An earlier issue may have had the branch's name.
		if pull.IsOpen() || pull.Head == work.Approved && (work.Pull == nil || pull.Number > work.Pull.Number) {
			return &pull, nil
		}
	}
	if issue.Ticket == nil || issue.Ticket.Repo == "" {
		return nil, nil //nolint:nilnil // there is none
	}
	found, err = l.Closing(ctx, repo, issue.Ticket)
	for _, pull := range found {
		if pull.Base == work.Onto && fit(&pull) {
			return &pull, nil
		}
	}
	return nil, err
}

// Open makes a draft pull request of an issue's pushed branch.
func (k *Keeper) Open(ctx context.Context, issue *model.Issue, base string) (model.Pull, error) {
	l := k.link.Load()
	repo, err := RepoOf(l.workflow, issue.Work.Remote, issue.Ticket)
	if err != nil {
		return model.Pull{}, err
	}
	texts, err := store.Get(k.project.Store, func(tx *store.Tx) (store.Texts, error) { return tx.Texts(issue.ID) })
	if err != nil {
		return model.Pull{}, err
	}
	title, body, _ := strings.Cut(strings.TrimSpace(cmp.Or(texts.Draft, Text(issue.Title, issue.Work.Summary))), "\n")
	body = model.Clip(strings.TrimSpace(body), tracker.MaxBody)
	if ticket := issue.Ticket; ticket != nil && ticket.Repo != "" {
		body += fmt.Sprintf("\n\nCloses %s#%d", ticket.Repo, ticket.Number)
	} else if ticket != nil && ticket.URL != "" {
		body += fmt.Sprintf("\n\nCloses [%s](%s)", ticket.Identifier, ticket.URL)
	}
	const maxTitle = 250
	return l.Create(ctx, repo, github.Proposal{
		Title: model.Clip(strings.TrimSpace(strings.TrimPrefix(title, "# ")), maxTitle), Body: strings.TrimSpace(body), Branch: issue.Work.Branch, Base: base, Draft: true,
	})
}

// Text is a pull request's title and description as one draft.
func Text(title, description string) string {
	return strings.TrimSpace(strings.Join(strings.Fields(title), " ") + "\n\n" + description)
}

// Retarget gives a pull request another base.
func (k *Keeper) Retarget(ctx context.Context, pull *model.Pull, base string) error {
	return k.link.Load().Retarget(ctx, pull, base)
}
