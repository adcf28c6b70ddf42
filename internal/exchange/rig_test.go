package exchange

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/secret"
	"podium/internal/store"
)

// rig is a board in memory.
type rig struct {
	t *testing.T
	p *project.Project
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t, &project.Project{Dir: t.TempDir(), Host: proc.NewHost(), Redactor: new(secret.Redactor)}}
	var err error
	r.p.Store, err = store.Empty(r.p.Redactor)
	r.must(err)
	t.Cleanup(func() { r.must(r.p.Close()) })
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) try(source Source) (*Report, error) {
	backlog, err := Read(source)
	if err != nil {
		return nil, err
	}
	return Import(r.t.Context(), r.p, backlog, "tester", false)
}

// file saves text under a name, or with none has it read from standard input.
func (r *rig) file(name, text string) Source {
	r.t.Helper()
	if name == "" {
		return Source{Path: "-", Stdin: strings.NewReader(text)}
	}
	path := filepath.Join(r.t.TempDir(), name)
	r.must(os.WriteFile(path, []byte(text), 0o600))
	return Source{Path: path}
}

func (r *rig) load(source Source) *Report {
	r.t.Helper()
	report, err := r.try(source)
	r.must(err)
	return report
}

func (r *rig) cards() []*board.Card {
	r.t.Helper()
	cards, err := board.List(r.p, "", true)
	r.must(err)
	return cards
}

func (r *rig) export(format string) string {
	r.t.Helper()
	var text strings.Builder
	r.must(Export(&text, r.p, format, ""))
	return text.String()
}

func (r *rig) move(identifier string, to model.State) {
	r.t.Helper()
	_, err := board.Move(r.p, identifier, to, "tester")
	r.must(err)
}

// holds checks the board, an issue a line: state, title, ^parent and <blockers, less the default prefix.
func (r *rig) holds(want ...string) {
	r.t.Helper()
	var got []string
	for _, card := range r.cards() {
		line := fmt.Sprintf("%s %s", card.State, card.Title)
		if card.Parent != nil {
			line += " ^" + *card.Parent
		}
		if len(card.BlockedBy) > 0 {
			line += " <" + strings.Join(card.BlockedBy, ",")
		}
		got = append(got, strings.ReplaceAll(line, "POD-", ""))
	}
	same(r.t, want, got)
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q lacks %q", model.Clip(text, 500), want)
	}
}

func fixture(name string) Source { return Source{Path: filepath.Join("testdata", name)} }
