// Package crew drives OMX (oh-my-codex) and OMC (oh-my-claudecode), which run a
// team of other agents in the panes of a tmux window. Each turn has a team and a
// tmux server of its own.
//
// The workers share the workspace, and git ignores the team's state. So a
// checkpoint holds all their work and nothing else, even if Podium is killed.
package crew

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"podium/internal/agent"
)

// Kind is OMX or OMC.
type Kind struct {
	// name is the program's, and that of its section in the workflow.
	name string
	// usual is the workers' program, unless team_spec names another. Its login carries over.
	usual worker
	// others are the programs that team_spec may name, and foreign those that Podium cannot set up.
	others  []worker
	foreign []string
	// rootVariable, if set, moves its state out of the workspace, where it cannot all be hidden.
	rootVariable string
	// env is for the program and its workers. leaderSetting is one more pair, for the program alone.
	env           func(agent.Launch) []string
	leaderSetting string
	// runtime finds the native program that it depends on, if it has one.
	runtime func(agent.Host) string
}

// Needs are those of the workers. Neither program tells what they spend.
func (k Kind) Needs(host agent.Host) agent.Needs {
	needs := k.usual.kind.Needs(host)
	return agent.Needs{Env: needs.Env, LoginFiles: needs.LoginFiles}
}

// Start prepares the workers' settings. It runs nothing, because a team cannot start without its task.
func (k Kind) Start(_ context.Context, launch agent.Launch) (agent.Session, error) {
	if launch.Resume != "" {
		return nil, agent.ErrNoConversation
	}
	workers, err := k.workersOf(launch.Crew.TeamSpec)
	if err != nil {
		return nil, agent.StartFault(err)
	}
	s := &session{kind: k, launch: launch, workers: workers, report: agent.Reporter{Emit: launch.Emit}, noticed: map[string]bool{}}
	for _, w := range workers {
		own := launch
		if w.name != k.usual.name {
			own.Model, own.Effort = "", "" // They mean nothing to another maker's program.
		}
		env, err := w.prepare(own)
		if err != nil {
			return nil, agent.StartFault(err)
		}
		s.env = append(s.env, env...)
	}
	if !launch.Sandboxed {
		s.report.Notice(fmt.Sprintf("%s runs its workers with every approval granted, and with sandbox.enabled off nothing confines them", k.name))
	}
	return agent.Stateless(s.runTeam), nil
}

// workersOf lists the programs that a team_spec needs. After each count comes a program or a role.
func (k Kind) workersOf(spec string) ([]worker, error) {
	var workers []worker
	for group := range strings.SplitSeq(spec, ",") {
		_, rest, _ := strings.Cut(group, ":")
		name, _, _ := strings.Cut(rest, ":")
		if slices.Contains(k.foreign, name) {
			return nil, fmt.Errorf("%s.team_spec names %s, whose settings and login Podium cannot carry into a team; use claude or codex", k.name, name)
		}
		w := k.usual
		if i := slices.IndexFunc(k.others, named(name)); i >= 0 {
			w = k.others[i]
		}
		if !slices.ContainsFunc(workers, named(w.name)) {
			workers = append(workers, w)
		}
	}
	return workers, nil
}
