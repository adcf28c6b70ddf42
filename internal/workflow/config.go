package workflow

import (
	"encoding/json"
	"time"

	"podium/internal/model"

	"podium/internal/agent"
)

// Workflow is WORKFLOW.md, resolved once: defaults applied, variables expanded,
// paths absolute. It is never changed after loading.
type Workflow struct {
	// Path is the file, or empty when the project has none and runs on defaults.
	Path string
	// Warnings are things that a person should fix but that do not stop a start.
	Warnings []string

	Lifecycle  Lifecycle
	Tracker    Tracker
	Polling    Polling
	Repository Repository
	Workspace  Workspace
	Hooks      Hooks
	Agent      Agent
	Codex      Codex
	OpenCode   agent.OpenCodeOptions
	// Crews has the settings of omx and of omc.
	Crews       map[string]agent.CrewOptions
	Checks      []string
	MaxFixLoops int
	Budget      Budget
	Sandbox     Sandbox
	Notify      []Notify
	Review      Review
	Delivery    Delivery
	Server      Server
	Team        Team
	Database    Database
	Routes      []Route
	// Hours is nil for no limit.
	Hours *Hours
	// ContinuationGuidance is the template of Continuation.
	ContinuationGuidance string
	// PlanFirst is set only by For.
	PlanFirst bool

	// DotEnv is the project's .env. Standalone says that the project folder is
	// outside any git work tree.
	DotEnv     map[string]string
	Standalone bool

	whole *Workflow
	// commands has the command of each kind that needs none given.
	commands map[string]string
	// text is the whole file, and framed says that it has front matter.
	text   string
	framed bool
	// brokenHook is what RequireHooks returns.
	brokenHook *model.Error
	profile    string
	dialect    Dialect
	// prompt is nil for the default prompt.
	prompt *template
}

// Lifecycle says who moves an issue.
type Lifecycle string

// The lifecycles.
const (
	// Managed has Podium check the work and move the issue.
	Managed Lifecycle = "managed"
	// AgentLed has the agent move the issue; turns go on while it stays active.
	AgentLed Lifecycle = "agent"
)

// Polling sets how often a hosted tracker is read, and the slow poll that backs the wake-ups.
type Polling struct {
	Interval time.Duration
}

// Repository says what the work is based on.
type Repository struct {
	// BaseBranch is empty for the project's own default.
	BaseBranch string
	// CloneURL is empty for the project's own repository.
	Slug, CloneURL string
	// BranchTemplate is empty for podium/KEY.
	BranchTemplate string
}

// Strategy says how a workspace is filled.
type Strategy string

// The strategies.
const (
	Git       Strategy = "git"
	Directory Strategy = "directory"
)

// Workspace configures each issue's private folder.
type Workspace struct {
	// Root is empty for the default, in the user's state.
	Root     string
	Strategy Strategy
	Setup    []string
	// Keep and Copy are clean relative paths or globs that stay inside the project.
	Keep []string
	Copy []string
	// Retention is how long a closed issue's files are kept. It is negative for ever.
	Retention time.Duration
}

// Hooks are shell scripts run around a workspace's life.
type Hooks struct {
	AfterCreate  string
	BeforeRun    string
	AfterRun     string
	BeforeRemove string
	Timeout      time.Duration
	OnHost       bool
}

// Agent configures the coding agent and its limits.
type Agent struct {
	Choice
	// Candidates each try every issue, if there are any.
	Candidates []Choice
	// Fallback takes over while the usual agent is out of quota. It may be nil.
	Fallback *Choice
	// Models are others that an issue may ask for.
	Models []string
	// MaxMemory bounds one run with all its processes.
	MaxMemory Size
	Env       []string
	// InheritEnv gives an agent of the kind command the host's variables, but for the tracker's and Podium's own.
	InheritEnv bool

	MaxConcurrent int
	// MaxConcurrentByState has the board's states, or a hosted tracker's as model.Fold gives them.
	MaxConcurrentByState map[string]int
	MaxTurns             int
	MaxAttempts          int
	MaxRuns              int
	RetryBaseDelay       time.Duration
	MaxRetryBackoff      time.Duration
	// Timeout is the wall clock for one run.
	Timeout time.Duration
}

// Size is a number of bytes or a share of the host's memory. Zero is no limit.
type Size struct {
	Bytes    uint64
	Fraction float64
}

// Of returns the bytes, on a host with so much memory.
func (s Size) Of(total uint64) uint64 { return max(s.Bytes, uint64(s.Fraction*float64(total))) }

// Codex holds Codex's own settings, and the timers that every kind uses.
type Codex struct {
	ApprovalPolicy    json.RawMessage
	ThreadSandbox     string
	TurnSandboxPolicy json.RawMessage
	// StallTimeout is the silence allowed between tool calls; zero is no limit.
	// TurnTimeout is the silence allowed at any time, a running command included.
	StallTimeout time.Duration
	TurnTimeout  time.Duration
	ReadTimeout  time.Duration
}

// Budget limits spend. A zero limit is no limit; the file writes that as null.
type Budget struct {
	IssueTokens int64
	IssueUSD    float64
	DayTokens   int64
	DayUSD      float64
	// QuotaReserve is a fraction from 0 to 1.
	QuotaReserve float64
	Prices       map[string]Price
}

// Price is dollars per million tokens.
type Price struct {
	Input  float64
	Cached float64
	Output float64
}

// Sandbox widens or turns off the confinement of agents.
type Sandbox struct {
	Enabled  bool
	Readable []string
	Writable []string
}

// Notify is one place to tell. It has a URL or a Command, never both.
type Notify struct {
	URL     string
	Command string
	On      []Occasion
	// Digest is set on a cluster's worker, which knows the target by that alone.
	Digest string
}

// Occasion is something worth telling a person.
type Occasion string

// The occasions.
const (
	OnParked   Occasion = "parked"
	OnReview   Occasion = "review"
	OnStopped  Occasion = "stopped"
	OnStalled  Occasion = "stalled"
	OnFinished Occasion = "finished"
)

// Review says who looks at checked work before it is delivered.
type Review struct {
	Human bool
	// Agent is nil when no agent reviews.
	Agent *Choice
}

// Delivery says what becomes of approved work.
type Delivery struct {
	Mode DeliveryMode
	// Stack lets an issue start from its blockers' checked, unmerged work.
	Stack bool
	// AutoMerge is GitHub's name for a way to merge a pull request, or empty if a person does that.
	AutoMerge string
	// GitHub is how to reach it, if that is not the tracker. Only its URL, token and Trusted are set.
	GitHub *Tracker
}

// DeliveryMode says where approved work goes.
type DeliveryMode string

// The delivery modes.
const (
	// Merge lands the work on the base branch.
	Merge DeliveryMode = "merge"
	// PullRequest has it merged on GitHub.
	PullRequest DeliveryMode = "pull_request"
	// BranchOnly leaves the work on the issue's branch.
	BranchOnly DeliveryMode = "branch"
)

// Server says where the dashboard and the API are served.
type Server struct {
	Host string
	// Port is nil for nowhere, and 0 for any that is free.
	Port *int
}

// MaxPort is the highest that there is.
const MaxPort = 65535
