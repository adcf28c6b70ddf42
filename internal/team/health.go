package team

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

// WorkerStatus is what a worker is doing.
type WorkerStatus string

// The statuses.
const (
	Idle        WorkerStatus = "idle"
	Working     WorkerStatus = "working"
	Dead        WorkerStatus = "dead"
	Quarantined WorkerStatus = "quarantined"
)

// Worker is the report on one worker.
type Worker struct {
	Name   string       `json:"name"`
	Alive  bool         `json:"alive"`
	Status WorkerStatus `json:"status"`
	// Task is an identifier.
	Task     string    `json:"current_task,omitempty"`
	LastSign time.Time `json:"last_sign_at,omitzero"`
	Errors   int       `json:"consecutive_errors"`
	Restarts int       `json:"restarts"`
	// NeedsPerson is the reason, if there is one.
	NeedsPerson string `json:"needs_person,omitempty"`
}

// roster is what is known of a team's workers from outside the store.
type roster struct {
	settings  workflow.Team
	scheduled bool
	// silence, if set, is how long a running task may log nothing before its worker counts as dead.
	silence time.Duration
}

func rosterOf(p *project.Project) roster {
	wf, err := p.Workflow()
	if err != nil {
		wf = workflow.Defaults() // A team can be looked at, and stopped, while the file is broken.
	}
	return roster{settings: wf.Team, scheduled: p.SchedulerPid() != 0}
}

// names lists Podium's own workers, and then any others that have had a task or have a record.
func (r roster) names(leader *model.Issue, tasks []*model.Issue) []string {
	var names []string
	for n := 1; n <= r.settings.Of(leader.Team).MaxWorkers && !leader.Team.Rivals; n++ {
		names = append(names, model.WorkerName(n))
	}
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, task := range tasks {
		add(task.Member.Worker)
	}
	for _, record := range leader.Team.Records {
		add(record.Name)
	}
	return names
}

// holds reports whether a worker is at a task now.
func holds(worker string, task *model.Issue) bool {
	return task.Member.Worker == worker && task.State == model.InProgress && (task.LiveRun != 0 || task.Member.Lease != nil)
}

func (r roster) workers(tx *store.Tx, leader *model.Issue, tasks []*model.Issue) ([]Worker, error) {
	workers := []Worker{}
	for _, name := range r.names(leader, tasks) {
		record := leader.Team.Record(name)
		w := Worker{Name: name, Alive: true, Status: Idle, Errors: record.Errors, Restarts: record.Restarts}
		for _, task := range tasks {
			if holds(name, task) {
				if err := r.observe(tx, &w, task); err != nil {
					return nil, err
				}
			} else if task.Member.Worker == name && task.State == model.Parked {
				w.NeedsPerson = cmp.Or(w.NeedsPerson, fmt.Sprintf("%s is parked, %s: %s", task.Identifier, plan.ExplainReason(task.Reason), model.FirstLine(task.Detail)))
			}
		}
		if record.Quarantine != "" {
			w.Status, w.NeedsPerson = Quarantined, "quarantined: "+record.Quarantine
		}
		workers = append(workers, w)
	}
	return workers, nil
}

func (r roster) observe(tx *store.Tx, w *Worker, task *model.Issue) error {
	last, err := tx.Edge(task.ID, true)
	w.Status, w.Task, w.LastSign = Working, task.Identifier, last.At
	switch lease := task.Member.Lease; {
	case lease != nil && time.Now().Before(lease.Until):
		return err
	case lease != nil:
		w.NeedsPerson = "its lease has run out"
	case !r.scheduled && task.LiveOn == "":
		w.NeedsPerson = "its scheduler died; `podium start` saves the work and goes on"
	case r.silence > 0 && time.Since(last.At) > r.silence:
		w.NeedsPerson = "it has logged nothing for " + time.Since(last.At).Round(time.Second).String()
	default:
		return err
	}
	w.Alive, w.Status = false, Dead
	return err
}

// Health sums up a team's workers.
type Health struct {
	Team        string   `json:"team_name"`
	Total       int      `json:"total_workers"`
	Healthy     int      `json:"healthy_workers"`
	Dead        int      `json:"dead_workers"`
	Quarantined int      `json:"quarantined_workers"`
	Workers     []Worker `json:"workers"`
}

// inspect reads a team's tasks, and the reports on all its workers or on one.
func (r roster) inspect(tx *store.Tx, leader *model.Issue, only string) (tasks []*model.Issue, workers []Worker, err error) {
	if tasks, err = tx.Members(leader); err != nil {
		return nil, nil, err
	}
	if workers, err = r.workers(tx, leader, tasks); err != nil || only == "" {
		return tasks, workers, err
	}
	if workers = slices.DeleteFunc(workers, func(w Worker) bool { return w.Name != only }); len(workers) == 0 {
		err = model.Errorf(model.CodeNotFound, "the team %s has no worker %q; it has %s", leader.Team.Name, only, strings.Join(r.names(leader, tasks), ", "))
	}
	return tasks, workers, err
}

// HealthOf reports on all of a team's workers, or on one. With a silence, one whose task has logged nothing for so long counts as dead.
func HealthOf(p *project.Project, team, worker string, silence time.Duration) (*Health, error) {
	r := rosterOf(p)
	r.silence = silence
	return store.Get(p.Store, func(tx *store.Tx) (*Health, error) {
		leader, err := find(tx, team)
		if err != nil {
			return nil, err
		}
		_, workers, err := r.inspect(tx, leader, worker)
		counts := map[WorkerStatus]int{}
		for _, w := range workers {
			counts[w.Status]++
		}
		return &Health{
			Team: leader.Team.Name, Total: len(workers), Healthy: counts[Idle] + counts[Working], Dead: counts[Dead], Quarantined: counts[Quarantined], Workers: workers,
		}, err
	})
}

// Restart says which workers to restart, and how.
type Restart struct {
	// Worker is empty for all the dead ones, which Silence has a say in as it does in HealthOf.
	Worker  string
	Silence time.Duration
	// Grace is how long a run may go on, in case it ends by itself.
	Grace time.Duration
	// Forget starts a new conversation. The files are kept either way.
	Forget bool
	// Reassign lets any worker go on with the task.
	Reassign bool
	// MaxRetries is how many restarts a worker may have between two completed tasks.
	MaxRetries int
}

// DefaultRetries is the usual Restart.MaxRetries.
const DefaultRetries = 3

// Restarted is what became of one worker.
type Restarted struct {
	Worker string `json:"worker"`
	Task   string `json:"task,omitempty"`
	// Refused says why it was not restarted, if it was not.
	Refused string `json:"refused,omitempty"`
}

// RestartWorkers takes workers off their tasks, which are queued again at no cost, and lifts their quarantine.
func RestartWorkers(p *project.Project, team string, how Restart, by string) (results []Restarted, err error) {
	if how.Grace < 0 || how.MaxRetries < 0 {
		return nil, invalid("neither the grace period nor the limit on retries can be negative")
	}
	r := rosterOf(p)
	r.silence = how.Silence
	err = change(p, team, func(tx *store.Tx, leader *model.Issue) error {
		tasks, workers, err := r.inspect(tx, leader, how.Worker)
		results = []Restarted{}
		for _, w := range workers {
			if how.Worker == "" && w.Alive {
				continue
			}
			result := Restarted{Worker: w.Name, Task: w.Task}
			if w.Restarts >= how.MaxRetries {
				result.Refused = fmt.Sprintf("%s has had %s since it last completed a task, which is the limit; raise --max-retries, or quarantine it", w.Name, model.Count(w.Restarts, "restart"))
				if results = append(results, result); how.Worker != "" {
					return model.Errorf(model.CodeWrongState, "%s", result.Refused)
				}
				continue
			}
			leader.Team.Remember(model.WorkerRecord{Name: w.Name, Restarts: w.Restarts + 1})
			recall := model.Recall{At: tx.Now.Add(how.Grace), Why: w.Name + " was restarted by " + by, Forget: how.Forget, Reassign: how.Reassign}
			if err := cmp.Or(tx.Announce(leader, model.WorkerRestarted, w.Name, w.Task, "by "+by), takeOff(tx, w.Name, tasks, recall, by)); err != nil {
				return err
			}
			results = append(results, result)
		}
		return cmp.Or(err, tx.Save(leader))
	})
	return results, err
}

// takeOff ends a worker's claims, and asks for its run to be stopped.
func takeOff(tx *store.Tx, worker string, tasks []*model.Issue, recall model.Recall, by string) (err error) {
	for _, task := range tasks {
		switch {
		case !holds(worker, task):
		case task.Member.Lease != nil:
			plan.Release(task, recall.Why)
			err = tx.SaveMove(task, by)
		default:
			recall.Run = task.LiveRun
			task.Member.Recall = recall
			err = tx.Save(task)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Quarantine gives a worker no more tasks until it is restarted. Another goes on with the one that it has.
func Quarantine(p *project.Project, team, worker, reason, by string) (*Health, error) {
	if err := requireWorkerName(worker); err != nil {
		return nil, err
	}
	r, reason := rosterOf(p), model.Clip(cmp.Or(strings.TrimSpace(reason), "by "+by), 300)
	err := change(p, team, func(tx *store.Tx, leader *model.Issue) error {
		tasks, workers, err := r.inspect(tx, leader, worker)
		if err != nil {
			return err
		}
		record := leader.Team.Record(worker)
		record.Quarantine = reason
		leader.Team.Remember(record)
		recall := model.Recall{At: tx.Now, Why: worker + " was quarantined", Reassign: true}
		return cmp.Or(tx.Announce(leader, model.WorkerQuarantined, worker, workers[0].Task, reason), takeOff(tx, worker, tasks, recall, by), tx.Save(leader))
	})
	if err != nil {
		return nil, err
	}
	return HealthOf(p, team, worker, 0)
}
