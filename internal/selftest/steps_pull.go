package selftest

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"podium/internal/model"
)

const (
	ciName = "podium-fixture"
	// The agent's script has the first two.
	agentTitle, agentBody = "Write down the notes", "Described by the agent."
	editedTitle           = agentTitle + ", as edited"
)

func (f *fixture) editPullText(ctx context.Context) error {
	draft, err := f.podium(ctx, "draft", "show", f.issue)
	if err := cmp.Or(err, holds("the draft", draft, agentTitle, agentBody)); err != nil {
		return err
	}
	_, err = f.podiumWith(ctx, strings.Replace(draft, agentTitle, editedTitle, 1), "draft", "edit", f.issue, "--file", "-")
	return err
}

func (f *fixture) openPull(ctx context.Context) error {
	c, err := f.publish(ctx)
	if err != nil {
		return err
	}
	return cmp.Or(
		same("the recorded address", c.PullRequest.URL, f.pull.URL),
		same("the pull request's being a draft", f.pull.Draft, true),
		same("its title", f.pull.Title, editedTitle),
		holds("its description", f.pull.Body, agentBody),
	)
}

// publish approves the work, and checks that its branch has it, and has one open pull request.
func (f *fixture) publish(ctx context.Context) (card, error) {
	c, err := f.approve(ctx, model.Landing)
	if err != nil {
		return c, err
	}
	if c.PullRequest.Number == 0 {
		return c, fmt.Errorf("%s has no pull request: %s", f.issue, c.Detail)
	}
	return c, f.eventually(ctx, func() (err error) {
		if f.pull, err = get[pullRequest](ctx, f.hub, "/pulls/%d", c.PullRequest.Number); err != nil {
			return err
		}
		owner, _, _ := strings.Cut(f.Repo, "/")
		open, err := get[[]pullRequest](ctx, f.hub, "/pulls?head=%s", url.QueryEscape(owner+":"+f.pull.Head.Ref))
		tips, gitErr := f.branches(ctx)
		return cmp.Or(err, gitErr,
			same("the number of the branch's open pull requests", len(open), 1),
			same("the pull request's head", f.pull.Head.SHA, tips[f.pull.Head.Ref]),
			f.delivered(ctx, f.pull.Head.Ref),
		)
	})
}

func (f *fixture) linked(ctx context.Context) error {
	return f.eventually(ctx, func() error {
		return cmp.Or(
			holds("the pull request's description", strings.ToLower(f.pull.Body), "closes "+strings.ToLower(f.issue)),
			f.commentsWith(ctx, f.pull.URL, 1),
		)
	})
}

func (f *fixture) review(ctx context.Context) error {
	if err := f.hub.comment(ctx, f.pull.Number, "Add "+f.note("comment")+"."); err != nil {
		return err
	}
	return f.hub.review(ctx, f.pull.Number, "Add "+f.note("review")+".", f.file(), "Add "+f.note("line")+".")
}

func (f *fixture) failCheck(ctx context.Context) error {
	return f.reportCheck(ctx, "failure", "FAIL: "+f.note("ci")+" is missing")
}

func (f *fixture) passCheck(ctx context.Context) error { return f.reportCheck(ctx, "success", "ok") }

// reportCheck makes a job with a log where it can. On GitHub itself, a person's token can set only a status.
func (f *fixture) reportCheck(ctx context.Context, outcome, text string) error {
	if f.standIn != nil {
		f.standIn.SetCheck(f.pull.Head.SHA, ciName, outcome, text)
		return nil
	}
	return f.hub.setStatus(ctx, f.pull.Head.SHA, outcome, text)
}

// rework has the agent act on the feedback. The pull request must not have the result before it is approved.
func (f *fixture) rework(ctx context.Context) error {
	if err := f.work(ctx); err != nil {
		return err
	}
	tips, err := f.branches(ctx)
	return cmp.Or(err, same("before approval, the remote's branch", tips[f.pull.Head.Ref], f.pull.Head.SHA))
}

func (f *fixture) pushUpdate(ctx context.Context) error {
	number := f.pull.Number
	_, err := f.publish(ctx)
	return cmp.Or(err, same("the pull request", f.pull.Number, number))
}

func (f *fixture) staysQuiet(ctx context.Context) error {
	before, err := ask[[]attempt](ctx, f, "attempt", "list", f.issue)
	if err == nil {
		_, err = f.reach(ctx, model.Landing)
	}
	if err != nil {
		return err
	}
	after, err := ask[[]attempt](ctx, f, "attempt", "list", f.issue)
	return cmp.Or(err, same("the number of attempts", len(after), len(before)))
}

func (f *fixture) merge(ctx context.Context) error {
	if err := f.hub.markReady(ctx, f.pull); err != nil {
		return err
	}
	if err := f.eventually(ctx, func() error { return f.hub.squash(ctx, f.pull) }); err != nil {
		return err
	}
	return f.delivered(ctx, f.hub.DefaultBranch)
}

func (f *fixture) finished(ctx context.Context) error {
	c, err := f.reach(ctx, model.Done)
	if err = cmp.Or(err, same("the recorded pull request", c.PullRequest.State, "merged")); err != nil || f.isFollowUp() {
		return err
	}
	return cmp.Or(f.ticketClosed(ctx), f.commentsWith(ctx, "", 1))
}
