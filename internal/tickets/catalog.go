package tickets

import (
	"context"

	"podium/internal/tracker"
)

// Catalog says what the tracker has. Unlike a poll it does not hold the workflow's states to
// that, so that it serves to choose them, and to say all that is wrong with them.
func (m *Mirror) Catalog(ctx context.Context) (*tracker.Catalog, error) {
	source, err := m.newSource(ctx, m.workflow.Load())
	if err == nil {
		_, err = source.Open(ctx)
	}
	if err != nil {
		return nil, err
	}
	if cataloguer, can := source.(tracker.Cataloguer); can {
		return cataloguer.Catalog(ctx)
	}
	return new(tracker.Catalog), nil
}
