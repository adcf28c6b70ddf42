// Package board is the built-in tracker: filing, changing and reading issues.
package board

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workspace"
)

// DefaultPrefix starts the identifiers of a board that was given no other.
const DefaultPrefix = "POD"

const (
	maxPrefix = 16
	// MaxTitle is the most bytes in a title, a label or a name.
	MaxTitle = 1000
)

// Init gives the board its prefix, unless it has one, and returns the one in force.
func Init(p *project.Project, prefix string) (string, error) {
	clean := strings.Map(func(r rune) rune {
		if r = unicode.ToUpper(r); r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, prefix)
	if prefix != "" && clean == "" || len(clean) > maxPrefix {
		return "", model.Errorf(model.CodeInvalid, "the prefix %q must have 1 to %d letters or digits, from A to Z and 0 to 9", prefix, maxPrefix)
	}
	err := p.Store.Update(func(tx *store.Tx) error {
		numbering, err := tx.Numbering()
		if err != nil {
			return err
		}
		if numbering.Last == 0 {
			numbering.Prefix = cmp.Or(clean, numbering.Prefix, DefaultPrefix)
		}
		clean = numbering.Prefix
		return tx.SetNumbering(numbering)
	})
	return clean, err
}

// Draft is an issue that is yet to be filed.
type Draft struct {
	model.Issue
	Description string
	Comments    []model.Comment
}

// Create files an issue, in todo unless the draft has a state.
func Create(ctx context.Context, p *project.Project, draft Draft, by string) (*model.Issue, error) {
	if err := draft.Clean(); err != nil {
		return nil, err
	}
	names, err := Reserve(ctx, p, 1)
	if err != nil {
		return nil, err
	}
	issue := &draft.Issue
	return issue, p.Store.Update(func(tx *store.Tx) error {
		if err := link(tx, issue); err != nil {
			return err
		}
		identifiers, err := names.Take(tx, 1)
		if err != nil {
			return err
		}
		issue.Identifier = identifiers[0]
		return draft.File(tx, by)
	})
}

// File stores a clean draft that has its identifier.
func (d *Draft) File(tx *store.Tx, by string) error {
	if err := tx.Insert(&d.Issue, d.Description, by); err != nil {
		return err
	}
	for _, comment := range d.Comments {
		if err := tx.AddComment(d.ID, comment); err != nil {
			return err
		}
	}
	return nil
}

// Names hands out identifiers that no branch of the repository has.
type Names struct{ first int64 }

// Reserve asks git where the next count identifiers can start. It is apart from
// Take because no git runs inside a transaction.
func Reserve(ctx context.Context, p *project.Project, count int) (Names, error) {
	numbering, err := store.Get(p.Store, (*store.Tx).Numbering)
	if err != nil {
		return Names{}, err
	}
	prefix := cmp.Or(numbering.Prefix, DefaultPrefix)
	return Names{first: workspace.FirstFreeNumber(ctx, p.Host, p.Dir, prefix, numbering.Last+1, int64(count))}, nil
}

// Take returns the next identifiers.
func (n Names) Take(tx *store.Tx, count int) ([]string, error) {
	numbering, err := tx.Numbering()
	if err != nil || count == 0 {
		return nil, err
	}
	numbering.Prefix, numbering.Last = cmp.Or(numbering.Prefix, DefaultPrefix), max(numbering.Last, n.first-1)
	identifiers := make([]string, count)
	for i := range identifiers {
		numbering.Last++
		identifiers[i] = fmt.Sprintf("%s-%d", numbering.Prefix, numbering.Last)
	}
	return identifiers, tx.SetNumbering(numbering)
}

// Clean puts a draft's fields into their stored form, or says what is wrong with one.
func (d *Draft) Clean() error {
	d.State, d.Type = cmp.Or(d.State, model.Todo), cmp.Or(d.Type, model.Code)
	if d.Type != model.Code && d.Type != model.Research {
		return model.Errorf(model.CodeInvalid, "unknown issue type %q; use code or research", d.Type)
	}
	if d.Title = oneLine(d.Title); d.Title == "" {
		return model.Errorf(model.CodeInvalid, "an issue needs a title; give one with --title")
	}
	d.Assignee = oneLine(d.Assignee)
	var labels []string
	for _, label := range d.Labels {
		labels = append(labels, strings.ToLower(oneLine(label)))
	}
	d.Labels = Distinct(labels)
	for _, text := range append([]string{d.Title, d.Assignee}, d.Labels...) {
		if len(text) > MaxTitle {
			return model.Errorf(model.CodeTooLarge, "%q is past the limit of %d bytes for a title, label or name; put the rest in the description", model.Clip(text, 40), MaxTitle)
		}
	}
	for i := range d.Comments {
		if err := CleanText("comment", &d.Comments[i].Body); err != nil {
			return err
		}
	}
	return CleanText("description", &d.Description)
}

func oneLine(text string) string { return strings.Join(strings.Fields(model.ValidText(text)), " ") }

// CleanText puts a long text into its stored form, or refuses it as too long.
func CleanText(what string, text *string) error {
	if len(*text) > model.MaxText {
		return model.Errorf(model.CodeTooLarge, "the %s is past the limit of 1 MiB; put long material in a file of the repository", what)
	}
	*text = strings.ReplaceAll(model.ValidText(*text), "\r\n", "\n")
	return nil
}

// Distinct drops empty and repeated names, and keeps the order.
func Distinct(names []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
