package pages

import (
	"slices"
	"strconv"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/review"
	"podium/internal/team"
	"podium/internal/words"
)

const (
	attemptsShown, commentsShown, linksShown = 10, 20, 30
	checkLogShown                            = 16 << 10
)

type issueView struct {
	*board.Card
	key      string
	standing *control.Standing
	// run is nil unless it is running.
	run *control.Running
	// attempts are the last few, the newest first.
	attempts []attempt
	log      logView
	// members is nil unless its children work for it.
	members *team.Status
}

type attempt struct {
	review.Attempt
	checkLog string
}

func issuePage(r *request) (page, error) {
	v, err := issueOf(r, r.http.PathValue("key"))
	if err != nil {
		return page{}, err
	}
	return page{title: v.Identifier + " " + v.Title, tab: "/board", body: issueAlone(r, v)}, nil
}

func issueOf(r *request, name string) (*issueView, error) {
	issue, standing, err := r.desk.Find(name)
	if err != nil {
		return nil, err
	}
	texts, err := board.Show(r.project, issue.Identifier)
	if err != nil {
		return nil, err
	}
	// The state must be the one that the standing explains, though the issue may have moved since.
	v := &issueView{Card: board.CardOf(issue), key: issue.Key(), standing: standing, run: liveRunOf(r.view, issue)}
	v.Description, v.Draft, v.Children, v.Comments = texts.Description, texts.Draft, texts.Children, texts.Comments
	if issue.Team != nil {
		if v.members, err = team.Show(r.project, issue.Identifier); err != nil {
			return nil, err
		}
	}

	attempts, err := review.Attempts(r.project, issue.Identifier, attemptsShown)
	if err != nil {
		return nil, err
	}
	for _, a := range slices.Backward(attempts) {
		v.attempts = append(v.attempts, attempt{a, review.CheckLogOf(r.project, a.ID, checkLogShown)})
	}
	events, err := control.Transcript(r.project, issue.Identifier, 0, int64(r.number("before")), eventsShown)
	v.log = logOf(r, v.key, events, describeOnIssue)
	return v, err
}

func (v *issueView) asks() bool { return v.Reason != nil && *v.Reason == model.Question }

// composer is what the one box for writing to an issue's agent does now.
// It stays the same box, so that a half-typed message outlasts a change of state.
type composer struct{ action, field, hint, button, done string }

func (v *issueView) composer() composer {
	switch {
	case v.asks():
		return composer{"/answer", "text", "Your answer", "Answer", "Answered"}
	case v.State.Active() || v.State == model.Backlog:
		return composer{"/steer", "text", "Steer the agent. It reads this in its turn, or with the next.", "Send", "Sent"}
	case v.State.Closed():
		return composer{"/comment", "text", "A note on this issue", "Comment", "Noted"}
	}
	return composer{"/rework", "message", "What should the agent change?", "Send back", "Sent back"}
}

// followUp is the route that files a code issue on the draft, or empty if there is none to build on.
func (v *issueView) followUp() string {
	if i := slices.IndexFunc(v.attempts, func(a attempt) bool { return a.Outcome == model.Ready }); i >= 0 && v.Type == model.Research {
		return "/api/v1/attempts/" + strconv.FormatInt(v.attempts[i].ID, 10) + "/follow-up"
	}
	return ""
}

// ending words how a run ended. One that has not is running.
func ending(e model.Ending) words.Text {
	switch e {
	case model.Ready:
		return words.Good("Finished")
	case model.Delivered:
		return words.Good("Landed")
	case model.Published:
		return words.Good("Pushed")
	case model.Delegated:
		return words.Dim("Handed out")
	case model.Joined:
		return words.Good("Joined its team")
	case model.Moved:
		return words.Good("Moved on")
	case model.Continues:
		return words.Dim("Out of turns")
	case model.Stuck:
		return words.Warn("Needed you")
	case model.Returned:
		return words.Warn("Could not land")
	case model.Faulted:
		return words.Bad("Failed")
	case model.Crashed:
		return words.Bad("Crashed")
	case model.Interrupted:
		return words.Dim("Stopped")
	case model.Deferred:
		return words.Dim("Put off")
	}
	return words.Bold("Running")
}

func priorityText(priority *int) string {
	if priority == nil {
		return ""
	}
	return strconv.Itoa(*priority)
}
