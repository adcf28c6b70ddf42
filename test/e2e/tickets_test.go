package e2e

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/secret"
	"podium/internal/store"
	"podium/test/hosted"
	"podium/test/hosted/github"
)

func TestRunTakesOneTicketAlone(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		other, wanted := r.add("other"), r.add("wanted")
		r.podium("run", "--issue", wanted.id)
		if r.is(wanted.id, "review"); wanted.state() != r.review || len(r.cards()) != 1 {
			r.Errorf("the ticket is in %s, and the board has:\n%s", wanted.state(), r.podium("board", "list"))
		}
		r.contains(r.podium("poll-once"), "1 todo, 1 review")
		if card := r.is(other.id, "todo"); card.Attempts != 0 {
			r.Errorf("got %+v", card)
		}
	}, hostedKinds...)
}

func TestWorkerRunTakesATicketWithNoLabel(t *testing.T) {
	r := newParallelRig(t, "github")
	r.write("agent.sh", "echo The answer.")
	r.use("pickup_labels: {exclude: manual}", "", managed)
	add := func(author string, labels ...string) *github.Issue {
		return r.shop.AddIssue(author, github.IssueSpec{Title: "question", Labels: labels})
	}
	run := func(code int, number string) string {
		return r.exits(code, "worker", "run", "--repo", "acme/shop", "--issue", number, "--task-type", "research")
	}
	plain := gitHubTicket(r.shop, add(maintainer))
	r.contains(run(0, "1"), "podium draft show")
	if card := r.is(plain.id, "review"); card.Type != model.Research || !slices.Equal(plain.issue().Labels(), []string{r.review}) {
		t.Errorf("it is %s, and its ticket has %q", card.Type, plain.issue().Labels())
	}

	add(maintainer, "manual")
	r.contains(run(1, "2"), "has the label manual")
	add(maintainer).Close(maintainer)
	r.contains(run(1, "3"), "open it again in the tracker")
	add("passer-by", "s:todo")
	r.contains(run(1, "4"), "no write access", "podium retry")
	r.is("shop#4", "backlog")
	r.contains(run(1, "5"), "no active ticket")
}

func TestTaskWithNoTicketUsesTheOnlyRepository(t *testing.T) {
	r := newParallelRig(t, "github")
	// The stand-in for GitHub serves no git.
	r.sh("git config --global url." + r.remote + ".insteadOf " + r.hub.URL + "/acme/shop.git")
	r.use("", "", managed)
	r.podium("run", "task")
	r.podium("approve", "POD-1")
	r.contains(r.onRemote("log --format=%s main"), "task (POD-1)")

	r.use("repos: [acme/other]", "", managed)
	r.contains(r.exits(1, "run", "another"), "a task with no ticket has none", "podium run --issue")
	if cards := r.cards(); len(cards) != 1 {
		t.Errorf("there are %d issues", len(cards))
	}
}

func TestPriorityFieldGoesByTheOrderOfItsOptions(t *testing.T) {
	r := newParallelRig(t, "github-project")
	r.planning.AddField("Urgency", "Now", "Soon", "Someday")
	r.use("priority_field: Urgency", "", managed)
	for _, urgency := range []string{"Someday", "Now"} {
		r.planning.AddItem(maintainer, r.shop.AddIssue(maintainer, github.IssueSpec{Title: urgency}), "Todo").SetField(maintainer, "Urgency", urgency)
	}
	r.add("none")
	r.podium("poll-once")
	if last, first := r.is("shop#1", "todo"), r.is("shop#2", "todo"); *last.Priority != 2 || *first.Priority != 0 || r.is("shop#3", "todo").Priority != nil {
		t.Errorf("the priorities are %d and %d", *last.Priority, *first.Priority)
	}
}

func TestDeniedWriteIsKeptForADay(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		ticket := r.add("first")
		deny := func() (allow func()) {
			return r.front.Inject(hosted.ServerError(http.StatusForbidden).On(hosted.Writes)).Lift
		}
		if r.planning != nil {
			deny = func() func() {
				r.planning.Grant(maintainer, github.Read)
				return func() { r.planning.Grant(maintainer, github.Write) }
			}
		}
		status := func() *control.TrackerStatus { return decode[control.Status](r.rig, "status").Tracker }
		// pass has the writes come due, as if so much time had gone by.
		pass := func(span time.Duration) {
			db, err := store.Open(r.stateDir(), new(secret.Redactor))
			r.must(err)
			r.must(errors.Join(db.Update(func(tx *store.Tx) error {
				issue, err := tx.Issue(ticket.id)
				if err != nil {
					return err
				}
				issue.Ticket.Denied.Since = issue.Ticket.Denied.Since.Add(-span)
				notices, err := tx.Outbox()
				return errors.Join(err, tx.Save(issue), tx.Postpone(notices[0].ID, tx.Now))
			}), db.Close()))
		}

		allow := deny()
		r.podium("start", "--until-empty")
		r.contains(r.podium("status"), "The token may not write to "+ticket.id)
		allow()
		pass(time.Hour)
		r.podium("start", "--until-empty")
		if s := status(); ticket.state() != r.review || s.Unsent != 0 {
			r.Fatalf("with the right granted, the ticket is in %s: %+v", ticket.state(), s)
		}

		deny()
		r.podium("approve", ticket.id)
		pass(model.Day - time.Hour/2)
		r.podium("start", "--until-empty")
		if s := status(); len(s.Denied) != 1 {
			r.Fatalf("within a day of the second refusal: %+v", s)
		}
		pass(time.Hour)
		r.podium("start", "--until-empty")
		if s := status(); s.Unsent != 0 || s.Denied != nil {
			r.Errorf("after a day: %+v", s)
		}
		r.contains(r.podium("logs", ticket.id), "has denied writes to its ticket for a day")
	}, "github", "github-project")
}
