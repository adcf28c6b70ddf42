package exchange

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workspace"
)

// byImport is the author of comments that have no other.
const byImport = "import"

// Action is what an import does with a row.
type Action string

// The actions.
const (
	Created Action = "created"
	// Closed is for an issue that nobody had started, whose row has since been finished.
	Closed    Action = "closed"
	Unchanged Action = "unchanged"
)

// Report says what an import did, or in a dry run what it would do.
type Report struct {
	DryRun    bool       `json:"dry_run"`
	Format    Format     `json:"format"`
	Created   int        `json:"created"`
	Closed    int        `json:"closed"`
	Unchanged int        `json:"unchanged"`
	Issues    []*Outcome `json:"issues"`
	// Notes are about the file as a whole.
	Notes []string `json:"notes"`
}

// Outcome is what became of one row.
type Outcome struct {
	// Row is its place in the source, and Key what it is called there.
	Row        string      `json:"row"`
	Key        *string     `json:"key"`
	Action     Action      `json:"action"`
	Identifier string      `json:"identifier"`
	Title      string      `json:"title"`
	State      model.State `json:"state"`
	Priority   *int        `json:"priority"`
	Labels     []string    `json:"labels"`
	Parent     *string     `json:"parent"`
	BlockedBy  []string    `json:"blocked_by"`
	// Detail says why a new issue is held in the backlog.
	Detail string   `json:"detail"`
	Notes  []string `json:"notes"`
}

// candidate is a row on its way to one board.
type candidate struct {
	*row
	mark *mark
	// existing is the issue that the row already is, or nil.
	existing *model.Issue
	remarks  []string
}

func (c *candidate) identifier() string {
	if c.existing != nil {
		return c.existing.Identifier
	}
	return c.draft.Identifier
}

// importer is one import, within its transaction.
type importer struct {
	tx         *store.Tx
	backlog    *Backlog
	history    *history
	candidates []*candidate
	// claimed has the issues that a row has been matched with.
	claimed map[string]bool
	report  *Report
	by      string
}

// errPreview rolls a dry run back. Taking identifiers writes, so a preview that
// names the true ones needs the same transaction as the import.
var errPreview = errors.New("dry run")

// Import files a backlog's new rows, all or none. It uses the backlog up.
func Import(ctx context.Context, p *project.Project, b *Backlog, by string, dryRun bool) (*Report, error) {
	names, err := board.Reserve(ctx, p, len(b.rows))
	if err != nil {
		return nil, err
	}
	im := &importer{
		backlog: b, claimed: map[string]bool{}, by: by,
		report: &Report{DryRun: dryRun, Format: b.format, Issues: []*Outcome{}, Notes: append([]string{}, b.notes...)},
	}
	marks := make([]*mark, len(b.rows))
	for i, r := range b.rows {
		marks[i] = b.markOf(r)
		im.candidates = append(im.candidates, &candidate{row: r, mark: marks[i]})
	}
	own := b.ownNumbering(ctx, p)
	err = p.Store.Update(func(tx *store.Tx) (err error) {
		im.tx = tx
		if im.history, err = loadHistory(tx, marks); err != nil {
			return err
		}
		for _, step := range []func() error{im.match, func() error { return im.name(names, own) }, im.link, im.apply} {
			if err := step(); err != nil {
				return err
			}
		}
		if dryRun {
			return errPreview
		}
		return nil
	})
	if err != nil && !errors.Is(err, errPreview) {
		return nil, err
	}
	return im.report, nil
}

// issue returns the board's issue with an identifier, or nil.
func (im *importer) issue(identifier string) (*model.Issue, error) {
	issue, err := im.tx.Issue(identifier)
	if model.HasCode(err, model.CodeNotFound) {
		return nil, nil
	}
	return issue, err
}

var boardPrefix = pattern(`^[A-Z0-9]{1,16}$`)

// ownNumbering returns a Contrabass board's numbering, if a board here could go on with it.
func (b *Backlog) ownNumbering(ctx context.Context, p *project.Project) *store.Numbering {
	if !boardPrefix().MatchString(b.prefix) || len(b.rows) == 0 {
		return nil
	}
	own := &store.Numbering{Prefix: b.prefix, Last: b.last}
	for _, r := range b.rows {
		number, err := strconv.ParseInt(strings.TrimPrefix(r.key, b.prefix+"-"), 10, 32)
		if err != nil || number < 1 || r.key != fmt.Sprintf("%s-%d", b.prefix, number) {
			return nil
		}
		own.Last = max(own.Last, number)
	}
	if workspace.FirstFreeNumber(ctx, p.Host, p.Dir, b.prefix, 1, own.Last) != 1 {
		return nil
	}
	return own
}

// name gives the new rows their identifiers: their own on an unused board, if own allows it.
func (im *importer) name(names board.Names, own *store.Numbering) error {
	fresh := slices.DeleteFunc(slices.Clone(im.candidates), func(c *candidate) bool { return c.existing != nil })
	numbering, err := im.tx.Numbering()
	if err != nil {
		return err
	}
	// Its keys are also free where the board has gone on with that numbering and used none of them.
	if own != nil && (numbering.Last == 0 || numbering.Prefix == own.Prefix && len(fresh) < len(im.candidates) && allAfter(fresh, numbering)) {
		for _, c := range fresh {
			c.draft.Identifier = c.key
		}
		return im.tx.SetNumbering(store.Numbering{Prefix: own.Prefix, Last: max(own.Last, numbering.Last)})
	}
	if im.backlog.format == Contrabass && len(fresh) > 0 {
		im.report.Notes = append(im.report.Notes, "the issues get new identifiers; they keep their own only on an unused board, where no branch has their prefix")
	}
	identifiers, err := names.Take(im.tx, len(fresh))
	for i, identifier := range identifiers {
		fresh[i].draft.Identifier = identifier
	}
	return err
}

func allAfter(fresh []*candidate, numbering store.Numbering) bool {
	return !slices.ContainsFunc(fresh, func(c *candidate) bool {
		number, err := strconv.ParseInt(strings.TrimPrefix(c.key, numbering.Prefix+"-"), 10, 64)
		return err != nil || number <= numbering.Last
	})
}

// apply decides what becomes of each row, and unless this is a dry run, does it.
func (im *importer) apply() error {
	for _, c := range im.candidates {
		c.mark.Issue, c.mark.File = c.identifier(), im.history.file
		issue, action, write := &c.draft.Issue, Created, im.create
		if c.existing != nil {
			issue, action, write = c.existing, im.revisit(c), im.close
		}
		if action != Unchanged && !im.report.DryRun {
			if err := write(c); err != nil {
				return fmt.Errorf("%s: %w", c.place, err)
			}
		}
		outcome := &Outcome{
			Row: c.place, Key: board.OrNull(c.key), Action: action, Identifier: issue.Identifier, Title: issue.Title, State: issue.State,
			Priority: issue.Priority, Labels: append([]string{}, issue.Labels...), Parent: board.OrNull(issue.Parent),
			BlockedBy: append([]string{}, issue.BlockedBy...), Notes: append([]string{}, c.remarks...),
		}
		switch action {
		case Created:
			im.report.Created++
			outcome.Detail, outcome.Notes = issue.Detail, append(outcome.Notes, c.notes...)
		case Closed:
			im.report.Closed++
			outcome.State = c.draft.State
		case Unchanged:
			im.report.Unchanged++
		}
		im.report.Issues = append(im.report.Issues, outcome)
	}
	return nil
}

// revisit decides on a row that is on the board already.
func (im *importer) revisit(c *candidate) Action {
	issue, earlier := c.existing, im.history.byIssue[c.existing.Identifier]
	if c.mark.Title != digest(issue.Title) && (earlier == nil || earlier.Title != c.mark.Title) {
		c.remarks = append(c.remarks, fmt.Sprintf("its row is titled %s; the issue keeps its own title", quote(c.draft.Title)))
	}
	switch {
	// If the row was finished last time too, a person has reopened the issue since.
	case !c.mark.Finished || issue.State.Closed() || earlier != nil && earlier.Finished:
		return Unchanged
	case issue.State != model.Todo && issue.State != model.Backlog || issue.Attempts > 0 || issue.LiveRun != 0 || issue.Work.Head != "":
		c.remarks = append(c.remarks, fmt.Sprintf("its row is finished, but work on it has begun here; `podium cancel %s` ends that", issue.Identifier))
		return Unchanged
	default:
		return Closed
	}
}

func (im *importer) create(c *candidate) error {
	if source := strings.TrimSpace(c.key + " " + c.url); source != "" && source != c.draft.Identifier {
		body := strings.ReplaceAll("Imported from "+strings.TrimSpace(im.backlog.name+" "+source), "\x00", "")
		c.draft.Comments = append(c.draft.Comments, model.Comment{Author: byImport, Body: strings.ToValidUTF8(body, "")})
	}
	if err := c.draft.File(im.tx, im.by); err != nil {
		return err
	}
	return c.mark.save(im.tx, c.draft.ID)
}

func (im *importer) close(c *candidate) error {
	_, err := board.ChangeIn(im.tx, c.existing.Identifier, im.by, func(_ *store.Tx, issue *model.Issue) error {
		return board.MoveTo(issue, c.draft.State, "an import found it finished")
	})
	if err != nil {
		return err
	}
	earlier := im.history.byIssue[c.existing.Identifier]
	if earlier == nil {
		return c.mark.save(im.tx, c.existing.ID)
	}
	earlier.Finished = true
	return errors.Join(im.tx.UnmarkImported(earlier.stored), earlier.save(im.tx, c.existing.ID))
}
