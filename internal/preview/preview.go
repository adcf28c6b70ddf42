// Package preview renders the workflow's prompt for an issue, and starts nothing.
package preview

import (
	"context"
	"log/slog"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/tickets"
	"podium/internal/workflow"
)

// Request says which prompt to render.
type Request struct {
	// Issue is empty for a sample, and Bare then leaves out all that an issue can lack.
	Issue string
	Bare  bool
	// Attempt is 0 for a first run.
	Attempt int
}

// Result is a rendered prompt.
type Result struct {
	Identifier string `json:"identifier"`
	Sample     bool   `json:"sample"`
	Attempt    int    `json:"attempt"`
	Prompt     string `json:"prompt"`
}

// Render reads a hosted tracker's ticket from the tracker itself.
func Render(ctx context.Context, p *project.Project, request Request) (*Result, error) {
	src := p.Source
	src.Lenient = true
	wf, err := workflow.Load(src)
	if err != nil {
		return nil, err
	}
	data, bare := wf.Samples()
	if request.Issue != "" {
		data, err = read(ctx, p, wf.Tracker.Hosted(), request.Issue)
	} else if request.Bare {
		data = bare
	}
	if err != nil {
		return nil, err
	}
	data.Attempt = request.Attempt
	prompt, err := wf.Prompt(data)
	return &Result{Identifier: data.Issue.Identifier, Sample: request.Issue == "", Attempt: request.Attempt, Prompt: p.Redactor.Redact(prompt)}, err
}

func read(ctx context.Context, p *project.Project, hosted bool, name string) (workflow.PromptData, error) {
	data, err := store.Get(p.Store, func(tx *store.Tx) (workflow.PromptData, error) { return stored(tx, name) })
	if !hosted || err == nil && data.Issue.Ticket == nil || err != nil && !model.HasCode(err, model.CodeNotFound) {
		return data, err
	}
	// The tracker is reached only with every variable set.
	wf, err := p.Workflow()
	if err != nil {
		return data, err
	}
	mirror, err := tickets.New(p, wf, slog.New(slog.DiscardHandler))
	if err != nil {
		return data, err
	}
	draft, err := mirror.Peek(ctx, name)
	if err != nil {
		return data, err
	}
	if data.Issue != nil {
		draft.Work = data.Issue.Work
	}
	return workflow.PromptData{Issue: &draft.Issue, Description: draft.Description}, nil
}

func stored(tx *store.Tx, name string) (data workflow.PromptData, err error) {
	if data.Issue, err = tx.Issue(name); err != nil {
		return workflow.PromptData{}, err
	}
	for _, name := range data.Issue.BlockedBy {
		blocker, err := tx.Issue(name)
		if err != nil {
			return data, err
		}
		data.Blockers = append(data.Blockers, blocker)
	}
	texts, err := tx.Texts(data.Issue.ID)
	data.Description = texts.Description
	return data, err
}
