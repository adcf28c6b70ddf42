// Package tracker is the seam between Podium and a hosted tracker. An adapter,
// in a package beneath it, implements Source and holds nothing but the vendor's API.
package tracker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

// Source is one tracker, within the scope that the workflow gives. A read
// returns all that was asked for, or an error.
type Source interface {
	// Open proves the token and the scope. It returns the states that exist, or nil if any name is one.
	Open(ctx context.Context) (states []string, err error)
	// Scan is the cheap look at what may have changed since the last. With whole,
	// it lists every ticket that is active. One goroutine calls it, and with whole after any failure.
	Scan(ctx context.Context, whole bool) (Listing, error)
	// Get reads tickets as they are now, and leaves out those that are gone.
	Get(ctx context.Context, ids []string) ([]*Record, error)
	// Comments returns a ticket's newest, oldest first, less those by strangers.
	Comments(ctx context.Context, ticket *model.Ticket) ([]Comment, error)
	// Move is safe to repeat.
	Move(ctx context.Context, ticket *model.Ticket, state string) error
	// Comment posts a body unless it has been posted under this key, and returns its id.
	Comment(ctx context.Context, ticket *model.Ticket, key, body string) (id string, err error)
	// Tools are the vendor's own, for the ticket's agent. They call wrote when they have changed something.
	Tools(ticket *model.Ticket, wrote func()) []agent.Tool
}

// Listing is the result of a scan.
type Listing struct {
	Entries []Entry
	// Complete says that a ticket which is not among the entries is not active.
	Complete bool
}

// Entry is a ticket in brief.
type Entry struct {
	ID, Identifier string
	// Stamp changes when the ticket does.
	Stamp string
	// Candidate is false for a ticket that is plainly not for Podium.
	Candidate bool
	// Read, if set, is a cheaper way to the whole ticket than Get.
	Read func(context.Context) (*Record, error)
}

// Record is a whole ticket.
type Record struct {
	model.Ticket
	Title, Description, Assignee string
	Priority                     *int
	Labels                       []string
	CreatedAt                    time.Time
	// Endorsed says that someone with write access asked for this very text of a stranger's.
	Endorsed bool
	// Finished says why a ticket needs no more work, whatever its state, and End whether that is done or cancelled.
	Finished string
	End      model.Phase
	// Flaw says why it could not be read whole.
	Flaw string
}

// Comment is one on a ticket.
type Comment struct{ ID, Author, Body string }

const (
	// Overlap is how far before the last scan the next looks, since a change may be listed a little after its time.
	Overlap = time.Minute
	// MaxComments is how many of a ticket's newest comments are read.
	MaxComments = 50
	// MaxBody keeps what is posted within every vendor's limit.
	MaxBody = 60_000
)

// Labels puts names into the form in which they are stored and compared.
func Labels(names []string) []string {
	var labels []string
	for _, name := range names {
		if label := model.Fold(name); label != "" && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	return labels
}

// Check returns why a record cannot be used, or nil.
func (r *Record) Check() error {
	flaw := r.Flaw
	if slices.ContainsFunc([]string{r.ID, r.Identifier, r.Title, r.State}, func(field string) bool { return strings.TrimSpace(field) == "" }) {
		flaw = "it lacks an id, a title or a state"
	}
	if flaw == "" {
		return nil
	}
	return model.Errorf(CodeResponse, "the ticket %s cannot be used: %s", r.Identifier, flaw)
}

// Time is a timestamp that is zero if the tracker's is unusable.
type Time struct{ time.Time }

// UnmarshalJSON never fails.
func (t *Time) UnmarshalJSON(text []byte) error {
	_ = t.Time.UnmarshalJSON(text)
	return nil
}

// The codes of a tracker's errors.
const (
	CodeConfig      = "invalid_tracker_config"
	CodeNoSecret    = "missing_tracker_secret"
	CodeAuth        = "tracker_auth"
	CodeRequest     = "tracker_request"
	CodeStatus      = "tracker_status"
	CodeResponse    = "tracker_response"
	CodePagination  = "tracker_pagination"
	CodeRateLimited = "tracker_rate_limited"
)

// Misconfigured returns the error for a workflow key that names what the tracker lacks.
func Misconfigured(key, format string, args ...any) error {
	err := model.Errorf(CodeConfig, key+": "+format, args...)
	err.Path = key
	return err
}

// NeedsPerson reports whether trying again will not help until a person has acted.
func NeedsPerson(err error) bool {
	known, ok := errors.AsType[*model.Error](err)
	return ok && slices.Contains([]string{CodeConfig, CodeNoSecret, CodeAuth}, known.Code)
}
