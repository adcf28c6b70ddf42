package e2e

import (
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/secret"
	"podium/internal/store"
	"podium/internal/tickets"
	"podium/internal/workflow"
	"podium/test/hosted"
	"podium/test/hosted/github"
	"podium/test/hosted/linear"
)

// polled is a mirror in the test's own process, which polls only when it is told to.
type polled struct {
	*hostedRig
	project  *project.Project
	workflow *workflow.Workflow
	mirror   *tickets.Mirror
	db       *store.Store
	log      strings.Builder
}

func (r *hostedRig) polled() *polled {
	wf, err := workflow.Load(workflow.Source{ProjectDir: r.repo, Environ: r.env})
	r.must(err)
	m, p := &polled{hostedRig: r}, &project.Project{Dir: r.repo, State: r.stateDir(), Host: proc.NewHost(), Redactor: new(secret.Redactor)}
	m.db, err = store.Open(p.State, p.Redactor)
	r.must(err)
	r.Cleanup(func() { r.must(m.db.Close()) })
	p.Store, m.project, m.workflow = m.db, p, wf
	m.mirror, err = tickets.New(p, wf, slog.New(slog.NewTextHandler(&m.log, nil)))
	r.must(err)
	return m
}

func (m *polled) poll(times int) {
	m.Helper()
	for range times {
		m.must(m.mirror.Poll(m.Context()))
	}
}

func (m *polled) issues(state model.State) []*model.Issue {
	issues, err := store.Get(m.db, func(tx *store.Tx) ([]*model.Issue, error) { return tx.Issues(state) })
	m.must(err)
	return issues
}

func (m *polled) has(count int, state model.State) {
	m.Helper()
	if got := len(m.issues(state)); got != count {
		m.Fatalf("%d issues are in %q, want %d\n%s", got, state, count, &m.log)
	}
}

func (m *polled) fails(code string) {
	m.Helper()
	if err := m.mirror.Poll(m.Context()); !model.HasCode(err, code) {
		m.Fatalf("the poll gave %v, want %s", err, code)
	}
}

func (r *hostedRig) addMany(count int) (added []*ticket) {
	for n := range count {
		added = append(added, r.add(fmt.Sprint("ticket-", n)))
	}
	return added
}

func TestPartialReadIsNeverTakenForTheWholeList(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		all := r.addMany(7)
		secondPage := r.front.Inject(hosted.ServerError(502).On(hosted.Page(2)))
		r.front.Inject(hosted.ShortPages(3))
		m := r.polled()
		m.fails("tracker_status")
		m.has(0, "")
		secondPage.Lift()
		m.poll(1)
		for n, issue := range m.issues(model.Todo) {
			if issue.Identifier != all[n].id || issue.Labels[0] != "bug" || issue.Ticket.Ref["issue_id"] == "" || issue.CreatedAt.IsZero() {
				r.Errorf("issue %d is %+v", n, issue)
			}
		}
		m.has(7, model.Todo)
	}, hostedKinds...)
}

func TestChangeThatAFailedPollSawIsNotLost(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		all := r.addMany(3)
		m := r.polled()
		m.poll(1)
		all[0].close()
		r.add("new")
		fault := hosted.PartialData()
		if r.kind == "github" {
			fault = hosted.MalformedBody()
		}
		armed := r.front.Inject(fault)
		m.fails("tracker_response")
		m.has(3, model.Todo)
		armed.Lift()
		r.front.Advance(10 * time.Minute)
		m.poll(1)
		m.has(3, model.Todo)
		m.has(1, model.Done)
	}, hostedKinds...)
}

func TestMalformedTicketIsLoggedAndNeverTakenForGone(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		r.addMany(2)
		untitled := r.front.Inject(hosted.MalformedRecord("title", " "))
		m := r.polled()
		m.poll(1)
		r.contains(m.log.String(), "passed over", "lacks an id, a title or a state")
		untitled.Lift()
		m = r.polled()
		timeless := r.front.Inject(hosted.MalformedRecord(map[bool]string{true: "created_at", false: "createdAt"}[r.kind == "github"], "some day"))
		m.poll(1)
		m.has(2, model.Todo)
		timeless.Lift()
		r.front.Inject(hosted.MalformedRecord("title", ""))
		if _, err := m.mirror.Reread(r.Context(), m.issues("")[0], false); !model.HasCode(err, "tracker_response") {
			r.Errorf("reading it again gave %v", err)
		}
		m.has(2, model.Todo)
	}, hostedKinds...)
}

func TestSilentChangesAreFoundByThePeriodicReads(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		r.front.Advance(-time.Hour)
		all := r.addMany(3)
		r.front.Advance(time.Hour)
		m := r.polled()
		m.poll(1)
		all[0].remove()
		all[1].blockOn(all[2])
		all[2].blockOn(all[1])
		m.poll(60)
		m.has(1, model.Cancelled)
		// The cycle holds both, and is not made a cycle of links.
		if issues := m.issues(model.Todo); len(issues[0].BlockedBy)+len(issues[1].BlockedBy) != 1 || len(issues[0].Ticket.Awaits)+len(issues[1].Ticket.Awaits) != 1 {
			r.Errorf("got %+v and %+v", issues[0], issues[1])
		}
	}, hostedKinds...)
}

func TestEveryRateLimitShapeStopsAllRequestsForItsTime(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		r.add("first")
		for _, limit := range map[string][]hosted.Limit{"github": github.RESTLimits, "github-project": github.GraphQLLimits, "linear": linear.Limits}[r.kind] {
			m := r.polled()
			m.poll(1)
			armed := r.front.Inject(hosted.RateLimit(limit, 4*time.Second).Once())
			m.fails("tracker_rate_limited")
			sent := r.front.Usage().Requests
			m.fails("tracker_rate_limited")
			if _, err := m.mirror.Reread(r.Context(), m.issues("")[0], true); err == nil || r.front.Usage().Requests != sent {
				r.Errorf("%s: a request was sent during the cool-down", limit.Name)
			}
			m.has(1, model.Todo)
			armed.Lift()
		}
	}, hostedKinds...)
}

func TestRateLimitStopsNoAgentAndOutlastsARestart(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		g := r.newGate()
		r.write("agent.sh", `echo work >file; `+g.script("working"))
		r.use("", "", managed)
		t := r.add("first")
		d := r.start()
		agent := r.arrives(g)
		r.awaitNoWrites()
		limit := github.Secondary403
		if r.hub == nil {
			limit = linear.Limits[len(linear.Limits)-1]
		}
		r.front.Inject(hosted.RateLimit(limit, 3*time.Second).Once())
		r.awaitControls(func(c model.Controls) bool { return !c.Sync.CoolUntil.IsZero() })
		agent.release()
		r.reaches(t, "review")
		r.end(d, syscall.SIGTERM, 0)
		r.start()
		r.shows(t, r.review)
		if early := r.front.Usage().Early; early > 0 || r.is(t.id, "review").Attempts != 1 {
			r.Errorf("%d requests came too early", early)
		}
	}, hostedKinds...)
}

// An hour is 120 polls at the default interval.
func TestIdleBacklogOfAThousandIsCheap(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		r.front.Advance(-time.Hour)
		all := r.addMany(1000)
		for n := 0; n < len(all); n += 10 {
			all[n+1].blockOn(all[n])
		}
		r.front.Advance(time.Hour)
		m := r.polled()
		m.poll(1)
		m.has(1000, model.Todo)
		first := r.front.Usage()
		r.front.ClearLog()
		m.poll(120)
		hour := r.front.Usage()
		r.Logf("the first read: %+v; an idle hour: %+v", first, hour)
		if cheap := map[string]bool{
			"github": hour.ChargedREST == 0, "github-project": hour.Points < 500 && hour.ChargedREST == 0, "linear": hour.Requests < 250 && hour.Points < 300_000,
		}; !cheap[r.kind] {
			r.Error("that is too much")
		}
	}, hostedKinds...)
}

func TestChangeThatAnOvertakenPollSawIsNotLost(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		t := r.add("first")
		m := r.polled()
		m.poll(1)
		r.front.Inject(hosted.Before(func() {
			if _, err := m.mirror.Reread(r.Context(), m.issues("")[0], false); err != nil {
				r.Error(err)
			}
			t.moveAway()
		}).Once())
		m.poll(2)
		m.has(1, model.Backlog)
	}, hostedKinds...)
}
