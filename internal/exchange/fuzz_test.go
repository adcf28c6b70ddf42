package exchange

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"podium/internal/board"
	"podium/internal/model"
)

func addFixtures(f *testing.F) {
	f.Helper()
	paths, err := filepath.Glob("testdata/*.*")
	if err != nil {
		f.Fatal(err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
}

// Any text, read as any format, is refused in words or gives rows that may be filed.
func FuzzRead(f *testing.F) {
	addFixtures(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []Format{"", CSV, JSON, MarkdownList, MarkdownHeadings} {
			backlog, err := Read(Source{Path: "-", Stdin: strings.NewReader(text), Format: string(format)})
			if _, worded := errors.AsType[*model.Error](err); worded {
				continue
			} else if err != nil {
				t.Fatalf("as %q: %v", format, err)
			}
			for _, r := range backlog.rows {
				d := &r.draft
				if d.Title == "" || !utf8.ValidString(d.Title+d.Description) || d.State != model.Todo && d.State != model.Backlog && !d.State.Closed() {
					t.Errorf("as %q, %s is %+v", format, r.place, d)
				}
			}
		}
	})
}

// A file that imports once adds nothing the second time, and nor does the board's export.
func FuzzImportTwice(f *testing.F) {
	addFixtures(f)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Read(Source{Path: "-", Stdin: strings.NewReader(text)}); err != nil {
			return
		}
		r := newRig(t)
		first, err := r.try(r.file("", text))
		if model.HasCode(err, model.CodeInvalid) {
			return
		}
		r.must(err)
		for _, again := range []string{text, r.export("json"), r.export("csv")} {
			same(t, first.Created, r.load(r.file("", again)).Unchanged)
		}
	})
}

// A title and description come back from CSV and Markdown, but for blank lines around a description.
func FuzzRoundTrip(f *testing.F) {
	f.Add("=1", "'-2\n\n- [x] a\nID: 3")
	f.Add("A", "*\n\nafter an empty bullet")
	f.Fuzz(func(t *testing.T, title, description string) {
		d := board.Draft{Issue: model.Issue{Identifier: "POD-1", Title: title}, Description: strings.TrimSpace(strings.ReplaceAll(description, "\r", ""))}
		if d.Clean() != nil {
			return
		}
		card := board.CardOf(&d.Issue)
		card.Description = strings.TrimSpace(d.Description)
		var table, list strings.Builder
		if err := errors.Join(writeCSV(&table, []*board.Card{card}), writeMarkdown(&list, []*board.Card{card})); err != nil {
			t.Fatal(err)
		}
		for format, text := range map[string]string{"csv": table.String(), "markdown": list.String()} {
			backlog, err := Read(Source{Path: "-", Stdin: strings.NewReader(text), Format: format})
			if model.HasCode(err, model.CodeTooLarge) {
				continue
			} else if err != nil || len(backlog.rows) != 1 {
				t.Fatalf("%q gave %v, %v", text, backlog, err)
			}
			got := backlog.rows[0].draft
			same(t, []string{fold(card.Title), card.Description}, []string{fold(got.Title), got.Description})
		}
	})
}
