package github

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// Issues is the tracker of some repositories' issues.
type Issues struct {
	*api
	// labels are the states that are labels. Of several on one issue, the first counts.
	labels workflow.States
	// scanned is when the last scan began.
	scanned time.Time
}

// NewIssues returns the tracker for tracker.kind: github.
func NewIssues(settings *workflow.Tracker, token tracker.Token, gate *tracker.Gate) *Issues {
	s := &Issues{api: newAPI(settings, token, gate)}
	moves := func(states ...model.State) (names []string) {
		for _, state := range states {
			names = append(names, settings.Moves[state].To)
		}
		return names
	}
	for _, name := range slices.Concat(settings.Terminal, settings.StateLabels, moves(model.Done, model.Cancelled, model.Parked, model.Backlog),
		settings.Active[:1], moves(model.Review), settings.Active, moves(model.InProgress, model.Todo)) {
		if name != "" && !s.labels.Has(name) && !(workflow.States{workflow.Open, workflow.Closed}).Has(name) {
			s.labels = append(s.labels, name)
		}
	}
	return s
}

type issue struct {
	Number        int
	NodeID        string `json:"node_id"`
	Title, Body   string
	State         string
	StateReason   string `json:"state_reason"`
	URL           string `json:"html_url"`
	RepositoryURL string `json:"repository_url"`
	User          user
	Assignees     []user
	Labels        []named
	CreatedAt     tracker.Time `json:"created_at"`
	UpdatedAt     tracker.Time `json:"updated_at"`
	PullRequest   *struct{}    `json:"pull_request"`
	Dependencies  dependencies `json:"issue_dependencies_summary"`
}

type named struct{ Name string }

func labelsOf(labels []named) []string {
	names := make([]string, len(labels))
	for i, label := range labels {
		names[i] = label.Name
	}
	return tracker.Labels(names)
}

func loginsOf(users []user) []string {
	logins := make([]string, len(users))
	for i, u := range users {
		logins[i] = u.Login
	}
	return logins
}

func identifierOf(repo string, number int) string { return repo + "#" + strconv.Itoa(number) }

// idOf is the same however the workflow spells the repository.
func idOf(repo string, number int) string { return strings.ToLower(identifierOf(repo, number)) }

// Open implements tracker.Source.
func (s *Issues) Open(ctx context.Context) ([]string, error) {
	for _, repo := range s.settings.Repos {
		if _, err := s.repository(ctx, repo, now); err != nil {
			return nil, err
		}
	}
	return nil, s.open(ctx)
}

func (s *Issues) stateOf(i *issue) (string, model.Phase) {
	if i.State == workflow.Closed {
		return workflow.Closed, s.settings.Phase(workflow.Closed, closedPhase(i.StateReason))
	}
	state, labels := i.State, workflow.States(labelsOf(i.Labels))
	if at := slices.IndexFunc(s.labels, labels.Has); at >= 0 {
		state = s.labels[at]
	}
	return state, s.settings.Phase(state, "")
}

func closedPhase(reason string) model.Phase {
	if (workflow.States{"not_planned", "duplicate"}).Has(reason) {
		return model.PhaseCancelled
	}
	return model.PhaseDone
}

// Scan implements tracker.Source. Its URLs never vary, as they would with `since`,
// so that a repository in which nothing happens costs no quota.
func (s *Issues) Scan(ctx context.Context, whole bool) (tracker.Listing, error) {
	listing := tracker.Listing{Complete: whole}
	if whole {
		s.age()
	}
	since := s.scanned.Add(-tracker.Overlap)
	s.scanned = s.Gate.Now()
	for _, repo := range s.settings.Repos {
		found, err := list(ctx, s.api, s.repoURL(repo)+"/issues?state=all&sort=updated&direction=desc&per_page=100",
			func(last *issue) bool { return whole || last == nil || last.UpdatedAt.Before(since) })
		if err != nil {
			return listing, err
		}
		if whole {
			query := url.Values{"state": {workflow.Open}, "sort": {"created"}, "direction": {"asc"}, "per_page": {"100"}}
			if len(s.settings.Labels) > 0 {
				query.Set("labels", strings.Join(s.settings.Labels, ","))
			}
			open, err := list[*issue](ctx, s.api, s.repoURL(repo)+"/issues?"+query.Encode(), nil)
			if found = append(open, found...); err != nil {
				return listing, err
			}
		}
		for _, i := range found {
			if i != nil {
				listing.Entries = append(listing.Entries, s.entryOf(repo, i))
			}
		}
	}
	return listing, nil
}

func (s *Issues) entryOf(repo string, i *issue) tracker.Entry {
	_, phase := s.stateOf(i)
	// Its time is too coarse, and a new dependency leaves that alone.
	stamp := sha256.Sum256(fmt.Append(nil, i.Title, i.Body, i.State, i.Labels, i.Assignees, i.UpdatedAt.Unix(), i.Dependencies))
	return tracker.Entry{
		ID: idOf(repo, i.Number), Identifier: identifierOf(repo, i.Number), Stamp: string(stamp[:8]),
		Candidate: i.PullRequest == nil && phase == model.PhaseActive && s.unfit(labelsOf(i.Labels), loginsOf(i.Assignees)) == "",
		Read:      func(ctx context.Context) (*tracker.Record, error) { return s.recordOf(ctx, repo, i) },
	}
}

func (s *Issues) recordOf(ctx context.Context, repo string, i *issue) (record *tracker.Record, err error) {
	record = &tracker.Record{
		Ticket: model.Ticket{
			ID: idOf(repo, i.Number), Identifier: identifierOf(repo, i.Number), Number: i.Number, URL: i.URL, Repo: repo,
			Ref: map[string]string{"issue_id": i.NodeID}, UpdatedAt: i.UpdatedAt.Time,
		},
		Title: i.Title, Description: i.Body, Labels: labelsOf(i.Labels), CreatedAt: i.CreatedAt.Time,
	}
	record.State, record.Phase = s.stateOf(i)
	record.Priority = s.settings.Priority.Of(record.Labels...)
	if err := s.screen(ctx, record, i.User.Login, loginsOf(i.Assignees), i.UpdatedAt.Time); err != nil || record.Phase.Terminal() {
		return record, err
	}
	if i.Dependencies.Total > 0 {
		if err := s.addNativeBlockers(ctx, record, i.Dependencies); err != nil {
			return nil, err
		}
	}
	return record, s.addWrittenBlockers(ctx, record, s.blockerOf)
}

func (s *Issues) addNativeBlockers(ctx context.Context, record *tracker.Record, counted dependencies) error {
	blockers, err := list[issue](ctx, s.api, s.issueURL(&record.Ticket)+"/dependencies/blocked_by?per_page=100", nil)
	for _, b := range blockers {
		record.Blockers = append(record.Blockers, s.blockerOf(workflow.SlugOf(b.RepositoryURL), &b))
	}
	if err != nil || !counted.hidesOpen(blockers) {
		return err
	}
	// The counts may be from an earlier scan.
	fresh, err := s.issue(ctx, record.Repo, record.Number)
	if err == nil && fresh != nil && fresh.Dependencies.hidesOpen(blockers) {
		record.Blockers = append(record.Blockers, hiddenBlocker)
	}
	return err
}

func (s *Issues) blockerOf(repo string, i *issue) model.Blocker {
	state, phase := s.stateOf(i)
	return model.Blocker{ID: idOf(repo, i.Number), Identifier: identifierOf(repo, i.Number), State: state, Open: !phase.Terminal()}
}

// issue reads one, or returns nil if it was deleted or transferred.
func (a *api) issue(ctx context.Context, repo string, number int) (*issue, error) {
	found, _, err := get[issue](ctx, a, a.issueURL(&model.Ticket{Repo: repo, Number: number}), now)
	if tracker.HasStatus(err, http.StatusNotFound, http.StatusGone, http.StatusMovedPermanently) {
		return nil, nil
	}
	return &found, err
}

// Get implements tracker.Source.
func (s *Issues) Get(ctx context.Context, ids []string) (records []*tracker.Record, err error) {
	for _, id := range ids {
		name, digits, _ := strings.Cut(id, "#")
		number, _ := strconv.Atoi(digits)
		at := slices.IndexFunc(s.settings.Repos, workflow.States{name}.Has)
		if at < 0 {
			continue
		}
		repo := s.settings.Repos[at]
		found, err := s.issue(ctx, repo, number)
		if err != nil {
			return nil, err
		}
		if found == nil || !strings.EqualFold(workflow.SlugOf(found.RepositoryURL), repo) {
			// A token that has lost the repository, and a repository that was renamed, look the same.
			current, err := s.repository(ctx, repo, now)
			if err != nil {
				return nil, err
			}
			if found == nil || !strings.EqualFold(workflow.SlugOf(found.RepositoryURL), current.FullName) {
				continue
			}
		}
		record, err := s.recordOf(ctx, repo, found)
		if records = append(records, record); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Move implements tracker.Source. It sets and clears single labels: replacing them all
// would undo a person's. At each step the issue is in its old state or in the new.
func (s *Issues) Move(ctx context.Context, ticket *model.Ticket, state string) error {
	current, err := s.issue(ctx, ticket.Repo, ticket.Number)
	if current == nil || err != nil {
		return err
	}
	address, labels, open := s.issueURL(ticket), workflow.States(labelsOf(current.Labels)), workflow.Open
	if model.Fold(state) == workflow.Closed {
		open = workflow.Closed
	} else if model.Fold(state) != workflow.Open && !labels.Has(state) {
		err = s.write(ctx, http.MethodPost, address+"/labels", map[string][]string{"labels": {state}}, nil)
	}
	if err == nil && current.State != open {
		err = s.write(ctx, http.MethodPatch, address, map[string]string{"state": open}, nil)
	}
	for _, label := range slices.Backward(s.labels) {
		if err == nil && labels.Has(label) && model.Fold(label) != model.Fold(state) {
			if err = s.write(ctx, http.MethodDelete, address+"/labels/"+url.PathEscape(label), nil, nil); tracker.HasStatus(err, http.StatusNotFound) {
				err = nil
			}
		}
	}
	return err
}
