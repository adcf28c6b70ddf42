package cluster

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"podium/internal/model"
	"podium/internal/runner"
	"podium/internal/store"
	"podium/internal/workflow"
)

// load returns a revision of the workflow as it resolves on this host.
func (w *worker) load(id int64) (*workflow.Workflow, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if wf := w.workflows[id]; wf != nil {
		return wf, nil
	}
	p := w.project
	revision, err := store.Get(p.Store, func(tx *store.Tx) (*model.Revision, error) { return tx.Workflow(id) })
	if err != nil {
		return nil, err
	}
	if revision.Version != model.Version() {
		return nil, model.Errorf(codeWrongVersion, "this is Podium %s, and the cluster's scheduler is %s; install that here, or upgrade the scheduler first", model.Version(), revision.Version)
	}
	wf, err := workflow.Load(workflow.Source{
		ProjectDir: p.Dir, File: filepath.Join(p.Dir, revision.File), Text: revision.Text, Profile: revision.Profile, Environ: append(revision.StandIns, os.Environ()...),
	})
	if err != nil {
		return nil, err
	}
	for i := range min(len(wf.Notify), len(revision.Notify)) {
		wf.Notify[i].Digest = revision.Notify[i]
	}
	if w.runner == nil {
		p.Folder = revision.Folder
		if err := w.equip(wf); err != nil {
			return nil, err
		}
	} else if w.fixed != fixedOf(wf) {
		return nil, model.Errorf(codeRestartDue, "the scheduler now has another tracker, way of delivery or workspace.root; start this worker again")
	}
	p.LearnSecrets(wf)
	w.workflows[id] = wf
	return wf, nil
}

// The codes of what a worker cannot go on with.
const (
	codeWrongVersion = "wrong_version"
	codeRestartDue   = "restart_due"
)

// fixed is the settings that a worker's runner is made for.
type fixed struct {
	tracker, api, root string
	usesGitHub         bool
}

func fixedOf(wf *workflow.Workflow) fixed {
	return fixed{wf.Tracker.Kind, wf.Tracker.URL, wf.Workspace.Root, wf.GitHub() != nil}
}

func (w *worker) equip(wf *workflow.Workflow) error {
	p := w.project
	p.UseWorkflow(wf)
	base := runner.Runner{Project: p, Site: p.Survey(wf, nil), Tools: w.tools, Log: w.Log, Closing: w.closing}
	p.LearnLogins(base.Site.Host)
	if err := base.Connect(wf); err != nil {
		return err
	}
	w.runner, w.fixed = runner.New(base), fixedOf(wf)
	return nil
}

// adopt puts the scheduler's newest workflow in force here, if it can run.
func (w *worker) adopt(id int64) error {
	wf, err := w.load(id)
	if err == nil {
		err = w.runner.Site.Verify(context.Background(), w.project.Host, wf)
	}
	if err != nil {
		return err
	}
	w.project.UseWorkflow(wf)
	w.runner.Reconfigure(wf)
	w.current, w.revision = wf, id
	return nil
}

// kinds lists the agents that this host can run as the workflow has them, or else says why there is none.
func (w *worker) kinds() (kinds []string, why error) {
	for _, kind := range workflow.AgentKinds() {
		named := false
		var err error
		require := func(key string, choice workflow.Choice) {
			err = cmp.Or(err, runner.RequireAgent(w.current, w.runner.Site.Host, key, choice.Kind, choice.Command, choice.Model))
		}
		for key, choice := range w.current.Choices() {
			if choice.Kind == kind {
				named = true
				require(key, choice)
			}
		}
		if !named {
			// `podium run --agent` may ask for it.
			require("agent", w.current.With(model.Overrides{Agent: kind}).Agent.Choice)
		}
		if fault, benched := w.benched.Load(kind); benched {
			err = fault.(error)
		}
		if err == nil {
			kinds = append(kinds, kind)
		} else if named {
			why = cmp.Or(why, err)
		}
	}
	if slices.ContainsFunc(kinds, w.named) {
		return kinds, nil
	}
	return kinds, why
}

func (w *worker) named(kind string) bool {
	for _, choice := range w.current.Choices() {
		if choice.Kind == kind {
			return true
		}
	}
	return false
}
