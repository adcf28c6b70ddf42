package main

import (
	"context"
	"errors"
	"os"
	"strings"
)

const ghSymphonyName = "gh-symphony"

// validator is a program whose `workflow validate` checks the WORKFLOW.md of its working folder.
type validator struct{ tool, binary string }

func (v validator) name() string { return v.tool }

// ghSymphonyWorkflow has the flat keys that both programs take. Its prompt is as long as a real one.
var ghSymphonyWorkflow = `---
tracker:
  kind: github-project
  project_id: PVT_bench
  state_field: Status
  active_states: [Todo, In Progress]
  terminal_states: [Done]
agent:
  max_concurrent_agents: 4
  max_turns: 20
codex:
  command: codex app-server
  stall_timeout_ms: 900000
---
` + strings.Repeat("Work on {{ issue.identifier }}, {{ issue.title }}.{% if attempt %} This is attempt {{ attempt }}.{% endif %}\n\n"+
	strings.Repeat("Read the code around the change first, and keep to its conventions.\n", 20), 10)

func validateRow(ctx context.Context, s *suite) ([]result, error) {
	tools := append([]validator{{s.podium.name(), s.podium.binary}}, s.validators...)
	all, err := takeTurns(ctx, s, tools, smallRepository, s.runs, validateTrial)
	if err != nil {
		return nil, err
	}
	return []result{compare(result{work: "`workflow validate`, a gh-symphony file of 15 kB"}, all, targets{ghSymphonyName: timesFaster(10)}, whole)}, nil
}

func validateTrial(ctx context.Context, tool validator, place *scratch) (times samples, err error) {
	validate := func(text string) error {
		if err := os.WriteFile(place.path("repository", "WORKFLOW.md"), []byte(text), 0o600); err != nil {
			return err
		}
		_, err := output(place.command(ctx, tool.binary, "workflow", "validate"))
		return err
	}
	// These two also warm the caches.
	if err := validate(ghSymphonyWorkflow + "{{ issue.nothing }}"); err == nil {
		return nil, errors.New("it passed a prompt with an unknown variable")
	}
	if err := validate(ghSymphonyWorkflow); err != nil {
		return nil, err
	}
	for range commandRepeats {
		took, err := timed(place.command(ctx, tool.binary, "workflow", "validate"))
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return times, nil
}
