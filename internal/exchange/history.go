package exchange

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"podium/internal/store"
)

// mark is what the board remembers of a row, to know it again. The texts are digests.
type mark struct {
	Issue string `json:"issue"`
	// File is shared by the rows of all versions of one file, and Name is what it was called.
	File int    `json:"file"`
	Name string `json:"name,omitempty"`

	ID      string `json:"id,omitempty"`
	Title   string `json:"title"`
	Content string `json:"content,omitempty"`
	// URL, Created and Tracked are a tracker's evidence of which issue this is.
	URL      string `json:"url,omitempty"`
	Created  int64  `json:"created,omitempty"`
	Tracked  bool   `json:"tracked,omitempty"`
	Finished bool   `json:"finished,omitempty"`

	// stored is the mark as the store has it.
	stored string
}

func digest(text string) string {
	if text = fold(text); text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return base64.RawStdEncoding.EncodeToString(sum[:12])
}

func (b *Backlog) markOf(r *row) *mark {
	content := r.draft.Description
	if r.under != nil {
		content += "\n" + r.under.draft.Title // "Add tests" under one item is not "Add tests" under another.
	}
	m := &mark{
		Name: digest(b.name), ID: r.id, Title: digest(r.draft.Title), Content: digest(content),
		Tracked: r.tracked && r.id != "", Finished: r.draft.State.Closed(),
	}
	if !r.draft.CreatedAt.IsZero() {
		m.Created = r.draft.CreatedAt.UnixMilli()
	}
	// A column of links may as well point at a design that many rows share.
	if url := strings.ToLower(r.url) + "/"; r.id != "" && strings.Contains(url, "/"+r.id+"/") || strings.Contains(url, "/issues/") && r.id == "" {
		m.URL = digest(r.url)
	}
	return m
}

// contradicts reports whether the trackers' evidence says that two rows are different issues.
func (m *mark) contradicts(other *mark) bool {
	if m.URL != "" && other.URL != "" && (m.Created == 0 || other.Created == 0) {
		return m.URL != other.URL
	}
	return m.Created != 0 && other.Created != 0 && m.Created != other.Created
}

func (m *mark) save(tx *store.Tx, issue int64) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return tx.MarkImported(string(text), issue)
}

// history is every earlier import, as it bears on the one in hand.
type history struct {
	marks   []*mark
	byIssue map[string]*mark
	// files has the files that this one is a version of.
	files map[int]kinship
	// file is the number that this one's new rows get.
	file int
}

// kinship is the evidence that a file is a version of one imported before.
type kinship struct {
	// shared counts the titles that both have, and most says that they are over half of the shorter's.
	shared int
	most   bool
}

func loadHistory(tx *store.Tx, rows []*mark) (*history, error) {
	imports, err := tx.Imports()
	if err != nil {
		return nil, err
	}
	h := &history{byIssue: map[string]*mark{}, files: map[int]kinship{}, file: 1}
	for _, imported := range imports {
		m := &mark{stored: imported.SourceKey}
		if err := json.Unmarshal([]byte(imported.SourceKey), m); err != nil {
			return nil, fmt.Errorf("read where %s was imported from: %w", imported.Identifier, err)
		}
		h.marks, h.byIssue[m.Issue], h.file = append(h.marks, m), m, max(h.file, m.File+1)
	}
	h.findKin(rows)
	return h, nil
}

// findKin goes by titles, not by path: a file is downloaded again, renamed or
// piped in, and two different ones may both be called export.csv.
func (h *history) findKin(rows []*mark) {
	type fileTitle struct {
		file  int
		title string
	}
	titles, counted := map[string]int{}, map[fileTitle]int{}
	for _, m := range rows {
		titles[m.Title]++
	}
	size, shared, sameName := map[int]int{}, map[int]int{}, map[int]bool{}
	for _, m := range h.marks {
		size[m.File]++
		if at := (fileTitle{m.File, m.Title}); counted[at] < titles[m.Title] {
			counted[at]++
			shared[m.File]++
			sameName[m.File] = sameName[m.File] || m.Name != "" && m.Name == rows[0].Name
		}
	}
	closest := 0
	for file, count := range shared {
		if most := 2*count > min(size[file], len(rows)); most || sameName[file] {
			h.files[file] = kinship{count, most}
			if cmp.Or(cmp.Compare(count, shared[closest]), cmp.Compare(closest, file)) > 0 {
				closest = file
			}
		}
	}
	h.file = cmp.Or(closest, h.file)
}
