package control

import (
	"cmp"
	"time"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// HostStatus is one host of a cluster.
type HostStatus struct {
	Name string `json:"name"`
	// Role is scheduler, standby or worker.
	Role        string    `json:"role"`
	Version     string    `json:"version"`
	Slots       int       `json:"slots"`
	Running     int       `json:"running"`
	Kinds       []string  `json:"kinds"`
	Problem     string    `json:"problem,omitempty"`
	LastContact time.Time `json:"last_contact"`
}

func (o *Outlook) hosts(tx *store.Tx) (shown []HostStatus, err error) {
	hosts, err := tx.Hosts()
	if hosts == nil {
		return nil, err
	}
	running := map[string]int{}
	for _, issue := range o.Snapshot.InOrder {
		running[issue.LiveOn]++
	}
	shown = []HostStatus{}
	for _, host := range hosts {
		status := HostStatus{
			Name: host.Name, Role: "worker", Version: host.Version, Slots: host.Slots, Running: running[host.Name],
			Kinds: append([]string{}, host.Kinds...), Problem: host.Problem, LastContact: tx.Now.Add(-host.Silence).UTC(),
		}
		if host.ID == o.Snapshot.Controls.Scheduler.Host {
			status.Role = "scheduler"
		} else if host.Schedules {
			status.Role = "standby"
		}
		if host.Silence > model.FenceAfter {
			status.Problem = "it is not answering"
		}
		shown = append(shown, status)
	}
	return shown, err
}

// WorkflowHistory lists the revisions of the workflow that were in force, oldest first, or gives one with its text.
func WorkflowHistory(p *project.Project, revision int64) ([]*model.Revision, error) {
	if revision == 0 {
		return store.Get(p.Store, (*store.Tx).Workflows)
	}
	_, _ = p.Workflow() // So that its secrets are known.
	found, err := store.Get(p.Store, func(tx *store.Tx) (*model.Revision, error) { return tx.Workflow(revision) })
	if found == nil {
		return nil, cmp.Or[error](err, model.Errorf(model.CodeNotFound, "there is no revision %d; `podium workflow history` lists them", revision))
	}
	found.Text = p.Redactor.Redact(found.Text)
	return []*model.Revision{found}, nil
}

// AppliedWorkflow is the last revision that was in force, without its text, or nil.
func AppliedWorkflow(p *project.Project) (*model.Revision, error) {
	last, err := store.Get(p.Store, func(tx *store.Tx) (*model.Revision, error) { return tx.Workflow(0) })
	if last != nil {
		last.Text = ""
	}
	return last, err
}
