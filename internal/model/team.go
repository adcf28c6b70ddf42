package model

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Team makes an issue the leader of its children: tasks whose work joins its
// branch, or rivals of which it keeps one. The planner's copy is shared, so change a Clone.
type Team struct {
	Name   string `json:"name"`
	Rivals bool   `json:"rivals,omitempty"`
	// Phase is the last working one; Issue.TeamPhase has the final ones too.
	Phase TeamPhase `json:"phase"`
	// MaxWorkers and WorkerMode are zero for the workflow's.
	MaxWorkers int        `json:"max_workers,omitempty"`
	WorkerMode WorkerMode `json:"worker_mode,omitempty"`
	// Records has the workers of whom there is something to say.
	Records []WorkerRecord `json:"records,omitempty"`
	// Stuck is the member that the team was parked for.
	Stuck string `json:"stuck,omitempty"`
	// Announced is the phase that the team's channel was last told of.
	Announced TeamPhase `json:"announced,omitempty"`
}

// TeamPhase is how far a team has got.
type TeamPhase string

// The working phases, and then the final ones.
const (
	TeamPlan   TeamPhase = "team-plan"
	TeamPRD    TeamPhase = "team-prd"
	TeamExec   TeamPhase = "team-exec"
	TeamVerify TeamPhase = "team-verify"
	TeamFix    TeamPhase = "team-fix"

	TeamComplete  TeamPhase = "complete"
	TeamFailed    TeamPhase = "failed"
	TeamCancelled TeamPhase = "cancelled"
)

// Planning reports whether the members are yet to be decided on.
func (p TeamPhase) Planning() bool { return p == TeamPlan || p == TeamPRD }

// Final reports whether the team does nothing more without a person.
func (p TeamPhase) Final() bool { return p == TeamComplete || p == TeamFailed || p == TeamCancelled }

// WorkerMode says how a team's workers are shown.
type WorkerMode string

// The worker modes.
const (
	InProcess WorkerMode = "goroutine"
	InTmux    WorkerMode = "tmux"
)

// WorkerRecord is what a team remembers of one worker.
type WorkerRecord struct {
	Name string `json:"name"`
	// Errors and Restarts count those since it last completed a task.
	Errors   int `json:"errors,omitempty"`
	Restarts int `json:"restarts,omitempty"`
	// Quarantine is why it is given no tasks, if it is not.
	Quarantine string `json:"quarantine,omitempty"`
}

// WorkerName names one of a team's workers, counting from 1.
func WorkerName(number int) string { return "worker-" + strconv.Itoa(number) }

// Clone returns a copy that may be changed.
func (t *Team) Clone() *Team {
	c := *t
	c.Records = slices.Clone(t.Records)
	return &c
}

// Record returns what is remembered of a worker, which may be nothing.
func (t *Team) Record(worker string) WorkerRecord {
	if at := slices.IndexFunc(t.Records, func(r WorkerRecord) bool { return r.Name == worker }); at >= 0 {
		return t.Records[at]
	}
	return WorkerRecord{Name: worker}
}

// Remember replaces a worker's record.
func (t *Team) Remember(record WorkerRecord) {
	t.Records = slices.DeleteFunc(t.Records, func(r WorkerRecord) bool { return r.Name == record.Name })
	if record != (WorkerRecord{Name: record.Name}) {
		t.Records = append(t.Records, record)
	}
}

// TeamName is the form in which teams are named: lower case, with one dash for each run of other characters.
func TeamName(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
}

// NewTeam names a team for its issue's assignee, or else for the issue.
func NewTeam(issue *Issue, phase TeamPhase) *Team {
	name := TeamName(issue.Assignee)
	if name == "" || issue.Ticket != nil {
		name = TeamName("issue-" + issue.Identifier)
	}
	return &Team{Name: name, Phase: phase}
}

// TeamPhase is the phase of the team that the issue leads.
func (i *Issue) TeamPhase() TeamPhase {
	switch i.State {
	case Review, Landing, Done:
		return TeamComplete
	case Parked:
		return TeamFailed
	case Cancelled:
		return TeamCancelled
	default:
		return i.Team.Phase
	}
}

// Leading reports whether the issue's members are what works on it now.
func (i *Issue) Leading() bool { return i.Team != nil && i.State == InProgress && i.LiveRun == 0 }

// Member makes an issue part of its parent's team. The planner's copy is shared, so change a copy.
type Member struct {
	// Rival is always written, since the store reads {} as nothing.
	Rival bool `json:"rival"`
	// Name is the task's id in the plan that it came from.
	Name string `json:"name,omitempty"`
	Role string `json:"role,omitempty"`
	// Files are the paths, folders and globs that the task owns.
	Files []string `json:"files,omitempty"`
	// Worker has the task, or had it last.
	Worker string `json:"worker,omitempty"`
	// Lease is set while a worker that is not Podium's has the task.
	Lease *Lease `json:"lease,omitempty"`
	// Reported says that such a worker has completed it.
	Reported bool `json:"reported,omitempty"`
	// Recall asks for a run of the task to be stopped.
	Recall Recall `json:"recall,omitzero"`
	// Joined says that its work is on its parent's branch. It is done when the parent is.
	Joined bool `json:"joined,omitempty"`
	// Dropped says that it was cancelled with its parent, and comes back with it.
	Dropped bool `json:"dropped,omitempty"`
}

// Lease is a claim on a task that lapses.
type Lease struct {
	Token string    `json:"token"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Recall stops a task's run, if that has not ended by itself in time.
type Recall struct {
	Run int64     `json:"run"`
	At  time.Time `json:"at"`
	Why string    `json:"why"`
	// Forget drops the conversation, and Reassign lets any worker go on.
	Forget   bool `json:"forget,omitempty"`
	Reassign bool `json:"reassign,omitempty"`
}

// IsTask reports whether the issue is one of a team's tasks.
func (i *Issue) IsTask() bool { return i.Member != nil && !i.Member.Rival }

// Handed reports whether a member has done its part.
func (i *Issue) Handed() bool {
	return i.State == Done || i.Member.Joined || i.Member.Rival && i.State == InProgress && i.LiveRun == 0 && i.Work.Sound()
}

// TaskStatus is a member's state in a team's terms.
type TaskStatus string

// The statuses.
const (
	TaskPending    TaskStatus = "pending"
	TaskInProgress TaskStatus = "in_progress"
	TaskCompleted  TaskStatus = "completed"
	TaskFailed     TaskStatus = "failed"
	TaskCancelled  TaskStatus = "cancelled"
)

// TaskStatus is the status of a member.
func (i *Issue) TaskStatus() TaskStatus {
	switch {
	case i.Handed():
		return TaskCompleted
	case i.State == InProgress, i.State == Landing, i.Member.Reported && i.State == Todo:
		return TaskInProgress
	case i.State == Parked:
		return TaskFailed
	case i.State == Cancelled:
		return TaskCancelled
	default:
		return TaskPending
	}
}

// SharedFile returns one of a task's paths that may name the same file as one of another's, or "".
func (m *Member) SharedFile(other *Member) string {
	for _, ours := range m.Files {
		if slices.ContainsFunc(other.Files, func(theirs string) bool { return overlap(ours, theirs) }) {
			return ours
		}
	}
	return ""
}

// overlap errs on the side of yes: that only makes one task wait for another.
func overlap(a, b string) bool {
	const wildcards = "*?[{"
	left, right := strings.Split(a, "/"), strings.Split(b, "/")
	for i := range min(len(left), len(right)) {
		name, pattern := left[i], right[i]
		if strings.ContainsAny(name, wildcards) {
			name, pattern = pattern, name
		}
		switch {
		case a == ".", b == ".", strings.Contains(name+"/"+pattern, "**"):
			return true
		case strings.ContainsAny(name, wildcards), strings.ContainsAny(pattern, "[{"):
		default:
			if matches, _ := path.Match(pattern, name); !matches && name != pattern {
				return false
			}
		}
	}
	return true
}

// TeamEventType says what happened in a team.
type TeamEventType string

// The types of team event.
const (
	TeamCreated       TeamEventType = "team_created"
	PipelineStarted   TeamEventType = "pipeline_started"
	PhaseStarted      TeamEventType = "phase_started"
	PipelineCompleted TeamEventType = "pipeline_completed"
	TaskWasCreated    TeamEventType = "task_created"
	TaskWasClaimed    TeamEventType = "task_claimed"
	TaskWasReleased   TeamEventType = "task_released"
	TaskWasCompleted  TeamEventType = "task_completed"
	TaskHasFailed     TeamEventType = "task_failed"
	AllWorkersIdle    TeamEventType = "all_workers_idle"
	WorkersStale      TeamEventType = "workers_stale"
	WorkerRestarted   TeamEventType = "worker_restarted"
	WorkerQuarantined TeamEventType = "worker_quarantined"
	MessageSent       TeamEventType = "message_received"
	MessageDelivered  TeamEventType = "message_delivered"
)

// TeamEventTypes lists them all.
func TeamEventTypes() []TeamEventType {
	return []TeamEventType{
		TeamCreated, PipelineStarted, PhaseStarted, PipelineCompleted, TaskWasCreated, TaskWasClaimed, TaskWasReleased, TaskWasCompleted, TaskHasFailed,
		AllWorkersIdle, WorkersStale, WorkerRestarted, WorkerQuarantined, MessageSent, MessageDelivered,
	}
}

// TeamEvent makes an entry for the channel of a team's issue. worker and task may be empty.
func TeamEvent(kind TeamEventType, worker, task, text string) Event {
	detail := &Progress{Kind: ProgressTeam, Status: string(kind), Task: task, Text: text}
	return Event{Kind: EventProgress, By: ByPodium, Payload: Payload{Worker: worker, Detail: detail}}
}
