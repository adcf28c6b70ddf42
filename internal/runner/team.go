package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"podium/internal/agent"
	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/team"
	"podium/internal/tools"
)

const (
	planTasksTool = "plan_tasks"
	messageTool   = "team_message"
	// maxMessages keeps two agents from talking to each other all night.
	maxMessages = 20
)

// planFirst has the agent write a plan before any work, for a person to approve or for a team to follow.
func (a *attempt) planFirst(ctx context.Context) error {
	if !a.plans() {
		return nil
	}
	request := "Do not change any file yet. Read the code, and write a plan: the approach, the files that it touches, the risks, and how it will be tested. " +
		"Make the whole plan your final message."
	if a.Workflow.PlanFirst {
		request += " A person reads it before any work starts."
	}
	if a.splits() {
		request += " You lead a team: other agents will do the work, side by side, from your plan."
	}
	a.work.PlanAsked = true
	text, err := a.write(ctx, request, "The plan")
	if a.work.Planned = err == nil; err != nil || !a.Workflow.PlanFirst {
		return err
	}
	return model.Park(model.Question, "may it go ahead with this plan?\n\n"+model.Clip(text, 4*maxDetail))
}

func (a *attempt) plans() bool {
	// What a plan's own turn left behind, if it was cut short, is not work that has begun.
	begun := !a.work.PlanAsked && (a.work.Change.Files > 0 || a.work.Finished)
	return !a.work.Planned && !a.delegated && (a.splits() || a.Workflow.PlanFirst && !begun)
}

// splits reports whether the agent is a lead that has yet to make its team's tasks.
func (a *attempt) splits() bool {
	return a.Issue.Team != nil && !a.Issue.Team.Rivals && a.Issue.Team.Phase.Planning()
}

// write takes a turn whose result is a text, and keeps that as a comment, which every later prompt has.
func (a *attempt) write(ctx context.Context, request, heading string) (string, error) {
	if err := a.turn(ctx, request); err != nil {
		return "", err
	}
	text := strings.TrimSpace(a.Project.Redactor.Redact(a.Run.Result))
	a.work.Finished, a.work.Summary, a.authored = false, "", false
	if text == "" {
		return "", nil
	}
	return text, a.update(func(tx *store.Tx, issue *model.Issue) error {
		return board.AddComment(tx, issue, model.ByAgent, heading+":\n\n"+model.Clip(text, model.MaxText/2))
	})
}

// split has the lead turn its plan into tasks. It returns nil if the lead did the work itself instead.
func (a *attempt) split(ctx context.Context) error {
	if err := a.enterPhase(model.TeamPRD); err != nil {
		return err
	}
	how := fmt.Sprintf("the `%s` tool (from a shell: `\"$PODIUM_BIN\" tool call %[1]s '{\"tasks\":[{\"id\":\"…\",\"subject\":\"…\",\"description\":\"…\",\"depends_on\":[],\"file_ownership\":[]}]}'`)", planTasksTool)
	request := fmt.Sprintf("Still change no file. Split the plan into tasks for up to %s, with %s. Each task gets the work of those that it depends on, "+
		"and tasks that own the same files take turns. Then make your final message the requirements: what must be true when all are done.",
		model.Count(a.Workflow.Team.Of(a.Issue.Team).MaxWorkers, "agent"), how)
	for tries := 0; a.plannedTasks() == nil; tries++ {
		switch {
		case tries > 0 && a.work.Change.Files > 0:
			a.step("the lead made no tasks, and did the work itself")
			a.work.Finished, a.work.Summary, a.authored = true, model.Clip(a.Project.Redactor.Redact(a.Run.Result), maxSummary), true
			return nil
		case tries > a.Workflow.Team.MaxFixLoops:
			return model.Park(model.NoChanges, "the lead agent gave no tasks that could be filed"+a.refusal())
		case tries > 0:
			request = "No tasks are filed yet" + a.refusal() + ". Give them with " + how + ", and end with the requirements."
		}
		if _, err := a.write(ctx, request, "The requirements"); err != nil {
			return err
		}
	}
	return a.fileTasks(model.TeamExec, a.plannedTasks())
}

func (a *attempt) plannedTasks() (tasks []team.Spec) {
	a.request(func(r *requests) { tasks = r.tasks })
	return tasks
}

func (a *attempt) refusal() (text string) {
	a.request(func(r *requests) { text = r.refusal })
	return text
}

func (a *attempt) fileTasks(phase model.TeamPhase, specs []team.Spec) error {
	names, err := board.Reserve(a.git, a.Project, len(specs))
	if err != nil {
		return err
	}
	for i := range specs {
		specs[i].Subject, specs[i].Description = a.Project.Redactor.Redact(specs[i].Subject), a.Project.Redactor.Redact(specs[i].Description)
	}
	return a.delegate(phase, func(tx *store.Tx, issue *model.Issue) error {
		if phase == model.TeamFix {
			issue.Allowance.TeamFixes++
		}
		_, err := team.File(tx, names, issue, specs, model.ByLeader)
		return err
	})
}

// teamTools are those of a lead, or of a task's agent.
func (a *attempt) teamTools() (set []agent.Tool) {
	type taskList struct {
		Tasks []team.Spec `json:"tasks"`
	}
	type message struct {
		To   string `json:"to,omitempty" jsonschema:"leader, or a worker such as worker-2; leave it out for all workers"`
		Body string `json:"body"`
	}
	if a.splits() {
		set = append(set, tools.Typed(planTasksTool, "Give all of the team's tasks. They start when your turn ends; another call replaces them.",
			func(_ context.Context, in taskList) (string, error) {
				err := team.Check(in.Tasks, nil)
				a.request(func(r *requests) {
					if r.tasks, r.refusal = in.Tasks, ""; err != nil {
						r.tasks, r.refusal = nil, ": "+err.Error()
					}
				})
				return "Accepted " + model.Count(len(in.Tasks), "task") + ".", err
			}))
	}
	if a.Issue.IsTask() {
		var sent atomic.Int64
		from, leader := a.Issue.Member.Worker, a.Issue.Parent
		set = append(set, tools.Typed(messageTool, "Tell other agents of your team something that they need for their tasks.",
			func(_ context.Context, in message) ([]team.Message, error) {
				if sent.Add(1) > maxMessages {
					return nil, fmt.Errorf("a run may send at most %d messages", maxMessages)
				}
				return team.Send(a.Project, leader, from, in.To, in.Body)
			}))
	}
	return set
}

// regroup is what a team's issue does before its work is judged like any other's.
func (a *attempt) regroup(ctx context.Context) error {
	switch {
	case a.Issue.Team == nil || a.delegated:
		return nil
	case a.Issue.Team.Rivals && a.Issue.Team.Phase.Planning():
		return a.fileRivals()
	case a.Issue.Team.Rivals:
		return a.chooseRival(ctx)
	case a.splits():
		if err := a.split(ctx); err != nil {
			return err
		}
	}
	return a.enterPhase(model.TeamVerify)
}

// assignFix makes a task of what keeps a team's work from review.
func (a *attempt) assignFix(ctx context.Context, found *objection) error {
	fixes := a.Issue.Allowance.TeamFixes
	if fixes >= a.Workflow.Team.MaxFixLoops || found.forAgent == "" {
		return a.giveUp(ctx, found)
	}
	a.step("%s; a task is to fix that (fix %d of %d)", model.FirstLine(found.detail), fixes+1, a.Workflow.Team.MaxFixLoops)
	return a.fileTasks(model.TeamFix, []team.Spec{{
		Subject:     model.Clip("Fix: "+model.FirstLine(found.detail), 120),
		Description: "The workspace holds the work of the whole team. " + model.Clip(found.forAgent, model.MaxText/2),
	}})
}

// accountForTasks puts beside a team's work what its reviewer should know of the tasks.
func (a *attempt) accountForTasks() error {
	var lines []string
	err := a.Project.Store.View(func(tx *store.Tx) (err error) {
		lines, err = a.audit(tx, a.Issue)
		return err
	})
	if !a.authored && len(lines) > 0 {
		a.Run.Result = "- " + strings.Join(lines, "\n- ")
		a.work.Summary = model.Clip(model.Count(len(lines), "task")+":\n"+a.Run.Result, maxSummary)
	}
	return err
}

// audit sums up each task whose work a team has. It leaves the whole to a person if any task, at
// whatever depth, is missing from it, or would have needed a person by itself.
func (a *attempt) audit(tx *store.Tx, leader *model.Issue) (lines []string, err error) {
	guard := func(concern string) {
		if a.work.Change.Guarded = true; !slices.Contains(a.work.Change.Concerns, concern) {
			a.work.Change.Concerns = append(a.work.Change.Concerns, concern)
		}
	}
	tasks, err := tx.Members(leader)
	for _, task := range tasks {
		needsNoJoin := task.Type == model.Research || task.Work.Branch == ""
		switch {
		case task.Member.Joined, task.State == model.Done && task.Work.Sound() && needsNoJoin:
		case task.State.Closed():
			guard("lacks its task " + task.Identifier + ", which a person closed")
			continue
		default:
			continue // It has only just come, and is waited for.
		}
		lines = append(lines, task.Identifier+" "+task.Title+": "+model.Clip(model.FirstLine(task.Work.Summary), 200))
		alone := *task
		if alone.Member = nil; !a.Issue.IsTask() && !a.Workflow.Review.Human && a.Workflow.For(&alone).Review.Human {
			guard("holds " + task.Identifier + ", whose route asks for a person's review")
		}
		if task.Team != nil {
			if _, err := a.audit(tx, task); err != nil {
				return nil, err
			}
		}
	}
	return lines, err
}

// leadersBrief is what a member must know of the issues that it works for, the outermost first.
func (a *attempt) leadersBrief(tx *store.Tx) (parts []string, err error) {
	line, err := tx.Lineage(a.Issue)
	if err != nil {
		return nil, err
	}
	for _, leader := range slices.Backward(line[1:]) {
		texts, err := tx.Texts(leader.ID)
		comments, commentsErr := commentsOn(tx, leader)
		// Later ones reach the member's own inbox.
		early, inboxErr := tx.Inbox(leader, 0)
		if err = errors.Join(err, commentsErr, inboxErr); err != nil {
			return nil, err
		}
		if a.Issue.IsTask() {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("Your issue is one task of %s: %s\n\n%s", leader.Identifier, leader.Title, texts.Description)))
		}
		parts = append(parts, comments...)
		for _, message := range early {
			if message.At.Before(a.Issue.CreatedAt) {
				parts = append(parts, "Message from "+message.By+":\n"+message.Body())
			}
		}
	}
	return parts, nil
}

func (a *attempt) taskRules() string {
	member := a.Issue.Member
	rules := "You are " + member.Worker + " of a team. Do your own task alone; other agents do the rest, and the `" + messageTool + "` tool reaches them."
	if member.Role != "" {
		rules += " Your role is " + member.Role + "."
	}
	if len(member.Files) > 0 {
		rules += " Keep to these files, which no other task is changing: " + strings.Join(member.Files, ", ") + "."
	}
	return rules
}
