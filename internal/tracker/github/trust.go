package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// trusts reports whether someone's text may start work or reach a prompt.
// author_association cannot tell: a private member of the organisation shows as nobody.
func (a *api) trusts(ctx context.Context, repo, login string) (bool, error) {
	if slices.Contains(a.settings.Trusted, workflow.Anyone) {
		return true, nil
	}
	if found, err := a.repository(ctx, repo, lately); err != nil || found.Private {
		return found.Private, err
	}
	return a.mayWrite(ctx, repo, login)
}

// mayWrite reports whether someone has write access, or is named in trusted_users.
func (a *api) mayWrite(ctx context.Context, repo, login string) (bool, error) {
	if named := slices.Contains(a.settings.Trusted, model.Fold(login)); named || login == "" {
		return named, nil
	}
	type access struct{ Permission string }
	granted, _, err := get[access](ctx, a, a.repoURL(repo)+"/collaborators/"+url.PathEscape(login)+"/permission", lately)
	switch {
	case tracker.HasStatus(err, http.StatusNotFound):
		return false, nil
	case tracker.HasStatus(err, http.StatusForbidden):
		return false, tracker.Misconfigured("tracker.provider.token", "only a token with write access to %s can tell who may start work there", repo)
	}
	return granted.Permission == "write" || granted.Permission == "admin", err
}

// screen fills in what a record's labels, assignees and author mean to the workflow.
// changedAt is when its issue last changed in any way.
func (a *api) screen(ctx context.Context, record *tracker.Record, author string, assignees []string, changedAt time.Time) error {
	if len(assignees) > 0 {
		record.Assignee = assignees[0]
	}
	if record.Unfit = a.unfit(record.Labels, assignees); record.Repo == "" {
		return nil // A draft, which only those who may edit the project can write.
	}
	repo, err := a.repository(ctx, record.Repo, lately)
	if record.CloneURL = repo.CloneURL; err != nil {
		return err
	}
	if trusted, err := a.trusts(ctx, record.Repo, author); trusted || err != nil {
		return err
	}
	if record.Stranger = author; author == "" {
		record.Stranger = "a deleted user"
	}
	if record.Unfit == "" && record.Phase == model.PhaseActive {
		record.Endorsed, err = a.endorsed(ctx, record, changedAt)
	}
	return err
}

func (a *api) unfit(labels, assignees []string) string {
	if a.assignee != "" && !workflow.States(assignees).Has(a.assignee) {
		return "is not assigned to " + a.assignee
	}
	return a.settings.Unfit(labels)
}

// endorsed reports whether the last thing that happened to an issue is that someone
// with write access marked it for Podium. Its author may have edited it after any earlier mark.
func (a *api) endorsed(ctx context.Context, record *tracker.Record, changedAt time.Time) (bool, error) {
	marks := workflow.States(slices.Concat(a.settings.Labels, a.settings.Include, a.settings.RequiredLabels))
	if first := a.settings.Active[:1]; a.settings.Kind == workflow.GitHub && !first.Has(workflow.Open) {
		marks = append(marks, first...)
	}
	for _, move := range a.settings.Moves {
		marks = slices.DeleteFunc(marks, workflow.States{move.To}.Has) // Podium sets those itself.
	}
	if len(marks) == 0 && a.assignee == "" {
		return false, nil
	}
	type event struct {
		Event           string
		Actor, Assignee user
		Label           struct{ Name string }
		CreatedAt       tracker.Time `json:"created_at"`
	}
	events, err := list[event](ctx, a, a.issueURL(&record.Ticket)+"/events?per_page=100", nil)
	for _, e := range events {
		marked := e.Event == "labeled" && marks.Has(e.Label.Name) || e.Event == "assigned" && a.assignee != "" && workflow.States{a.assignee}.Has(e.Assignee.Login)
		if marked && !e.CreatedAt.Before(changedAt) {
			if trusted, err := a.trusts(ctx, record.Repo, e.Actor.Login); trusted || err != nil {
				return trusted, err
			}
		}
	}
	return false, err
}
