package tracker

import (
	"context"

	"podium/internal/model"
)

// Place is a project or a team whose tickets a workflow could take.
type Place struct {
	// Key is the one under tracker.provider that takes Ref.
	Key, Ref string
	Title    string
}

// Column is a state, with the phase that the tracker itself gives it, if any.
type Column struct {
	Name  string
	Phase model.Phase
}

// Catalog is what a tracker has within a workflow's scope, for comparing with what the workflow names.
type Catalog struct {
	// Columns is nil where any name is a state, and Labels where there is no telling which exist.
	Columns []Column
	Labels  []string
	// Priorities are the options of the field that gives priorities.
	Priorities []string
	// ReadOnly names what the token can see and cannot change.
	ReadOnly []string
}

// Cataloguer is a Source that can say what it has, once it is open.
type Cataloguer interface {
	Catalog(ctx context.Context) (*Catalog, error)
}
