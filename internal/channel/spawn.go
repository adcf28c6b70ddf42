package channel

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"podium/internal/model"
	"podium/internal/proc"
)

// The inbox policies.
const (
	explicitOnly         = "explicitOnly"
	broadcastAndExplicit = "broadcastAndExplicit"
)

// The values of Codex's sandbox that Trellis takes.
const (
	readOnly       = "read-only"
	workspaceWrite = "workspace-write"
	fullAccess     = "danger-full-access"
)

// HostCommand is the hidden command, under `channel`, that hosts a worker.
const HostCommand = "host"

// Spawn is a request for a worker, as a person gives it. Durations are such as 30s or 5m.
type Spawn struct {
	Channel     string   `json:"channel"`
	As          string   `json:"as,omitempty" jsonschema:"the worker's name; by default the role's, or the provider's"`
	Role        string   `json:"agent,omitempty" jsonschema:"a role file in .podium/agents or .trellis/agents"`
	Provider    string   `json:"provider,omitempty" jsonschema:"codex or claude"`
	Model       string   `json:"model,omitempty"`
	Cwd         string   `json:"cwd,omitempty"`
	Resume      string   `json:"resume,omitempty" jsonschema:"the sessionId of an earlier worker"`
	Files       []string `json:"files,omitempty" jsonschema:"globs of files to put in its first prompt"`
	Manifests   []string `json:"jsonl,omitempty"`
	By          string   `json:"by,omitempty"`
	InboxPolicy string   `json:"inbox_policy,omitempty"`
	Sandbox     string   `json:"sandbox,omitempty" jsonschema:"read-only keeps it from writing its cwd"`
	Timeout     string   `json:"timeout,omitempty"`
	WarnBefore  string   `json:"warn_before,omitempty"`
	IdleTimeout string   `json:"idle_timeout,omitempty"`
	MaxLive     string   `json:"max_live_workers,omitempty"`
}

// WorkerSpec is a Spawn with everything read and settled, for the worker's host.
type WorkerSpec struct {
	Channel, Scope                   string
	Name, Role, Provider, Model      string
	Cwd, Resume, By, InboxPolicy     string
	Briefing                         string
	Files, Manifests                 []string
	Timeout, WarnBefore, IdleTimeout time.Duration
	MaxLive                          int
	ReadOnly                         bool
}

// Spawned is a worker that is ready.
type Spawned struct {
	// Pid is the host's.
	Pid      int      `json:"pid"`
	Log      string   `json:"log"`
	Worker   string   `json:"worker"`
	Warnings []string `json:"warnings,omitempty"`
}

// ParseDuration also takes a bare number, as seconds. Empty is zero.
func ParseDuration(what, text string) (time.Duration, error) {
	spelt := cmp.Or(strings.TrimSpace(text), "0")
	if strings.Trim(spelt, "0123456789") == "" {
		spelt += "s"
	}
	span, err := model.ParseDuration(spelt)
	if err != nil {
		return 0, model.Errorf(model.CodeInvalid, "Invalid duration for %s: %s; %v", what, text, err)
	}
	return span, nil
}

// settings is the part of .trellis/config.yaml that concerns channels.
type settings struct {
	Channel struct {
		Trusted []string `yaml:"trusted_context_dirs"`
		// TrustLinks is on unless it is set to false.
		TrustLinks *bool `yaml:"auto_trust_trellis_symlinks"`
		Guard      struct {
			IdleTimeout string `yaml:"idle_timeout"`
			MaxLive     string `yaml:"max_live_workers"`
		} `yaml:"worker_guard"`
	} `yaml:"channel"`
}

// trusted lists the folders, beside a worker's own, that its context may come from.
func (s *settings) trusted() []string {
	if links := s.Channel.TrustLinks; links != nil && !*links {
		return s.Channel.Trusted
	}
	// Trellis's checkouts share these two by symbolic link.
	return append(s.Channel.Trusted, ".trellis/tasks", ".trellis/workspace")
}

// idleTimeout has a unit, since in this file alone a bare number is milliseconds.
func (s *settings) idleTimeout() string {
	text := s.Channel.Guard.IdleTimeout
	if _, err := strconv.Atoi(text); err == nil {
		text += "ms"
	}
	return text
}

// settle reads the role, the context files and the guard's settings, from the
// worker's folder or else the project's.
func (d *Directory) settle(c *Channel, s Spawn) (spec WorkerSpec, warnings []string, err error) {
	cwd, err := filepath.Abs(s.Cwd)
	if err == nil {
		cwd, err = filepath.EvalSymlinks(cwd)
	}
	if info, statErr := os.Stat(cwd); err != nil || statErr != nil || !info.IsDir() {
		return spec, nil, model.Errorf(model.CodeNotFound, "there is no folder at %s; check --cwd", s.Cwd)
	}
	roots := []string{cwd, d.Project.Dir}
	var config settings
	if path, text := firstFile(roots, ".trellis/config.yaml"); path != "" {
		if err := yaml.Unmarshal([]byte(text), &config); err != nil {
			return spec, nil, model.Errorf(model.CodeInvalid, "%s: %s", path, yaml.FormatError(err, false, false))
		}
	}
	role, err := loadRole(roots, s.Role)
	if err != nil {
		return spec, nil, err
	}
	spec = WorkerSpec{
		Channel: c.Name, Scope: c.Scope(), Role: s.Role, Provider: strings.ToLower(cmp.Or(s.Provider, role.provider)), Model: cmp.Or(s.Model, role.model),
		Cwd: cwd, Resume: s.Resume, By: cmp.Or(s.By, os.Getenv("TRELLIS_CHANNEL_AS"), "main"), InboxPolicy: cmp.Or(s.InboxPolicy, explicitOnly), ReadOnly: s.Sandbox == readOnly,
	}
	spec.Name = cmp.Or(s.As, role.name, spec.Provider, "worker")
	if spec.InboxPolicy != explicitOnly && spec.InboxPolicy != broadcastAndExplicit {
		return spec, nil, model.Errorf(model.CodeInvalid, "the inbox policy must be %s or %s, not %q", explicitOnly, broadcastAndExplicit, spec.InboxPolicy)
	}
	if !slices.Contains([]string{"", readOnly, workspaceWrite, fullAccess}, s.Sandbox) {
		return spec, nil, model.Errorf(model.CodeInvalid, "the sandbox must be %s, %s or %s, not %q", readOnly, workspaceWrite, fullAccess, s.Sandbox)
	}
	limit := cmp.Or(s.MaxLive, os.Getenv("TRELLIS_CHANNEL_MAX_LIVE_WORKERS"), config.Channel.Guard.MaxLive, "6")
	if spec.MaxLive, err = strconv.Atoi(limit); err != nil || spec.MaxLive < 0 {
		return spec, nil, model.Errorf(model.CodeInvalid, "the limit on live workers must be a whole number, or 0 for none, not %q", limit)
	}
	var errs [3]error
	spec.Timeout, errs[0] = ParseDuration("the timeout", s.Timeout)
	spec.WarnBefore, errs[1] = ParseDuration("the warning", cmp.Or(s.WarnBefore, "5m"))
	spec.IdleTimeout, errs[2] = ParseDuration("the idle timeout", cmp.Or(s.IdleTimeout, os.Getenv("TRELLIS_CHANNEL_WORKER_IDLE_TIMEOUT"), config.idleTimeout(), "5m"))
	if err := cmp.Or(errs[0], errs[1], errs[2], RequireName("worker", spec.Name), RequireName("agent", spec.By)); err != nil {
		return spec, nil, err
	}
	files := &contextFiles{cwd: cwd, trusted: config.trusted()}
	if err := files.load(s.Files, s.Manifests); err != nil {
		return spec, nil, err
	}
	spec.Files, spec.Manifests, spec.Briefing = files.paths, files.manifests, briefing(spec, role.prompt, files.blocks)
	if s.Sandbox == fullAccess {
		files.warn("--sandbox %s does not lift Podium's sandbox; `sandbox.enabled: false` in WORKFLOW.md does", fullAccess)
	}
	return spec, files.warnings, nil
}

// Spawn starts a worker in a process of its own, and returns once it can take messages.
func (d *Directory) Spawn(s Spawn) (*Spawned, error) {
	c, err := d.Open(s.Channel)
	if err != nil {
		return nil, err
	}
	if c.Type == model.IssueChannel {
		return nil, model.Errorf(model.CodeWrongState, "'%s' is an issue, whose agent the scheduler starts", c.Name)
	}
	spec, warnings, err := d.settle(c, s)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := append([]string{self, "channel", HostCommand}, d.Project.Flags()...)
	// It has a host of its own, so that nothing of this process's ends it.
	host, err := proc.NewHost().Own().Start(proc.Spec{Args: args, Env: os.Environ()})
	if err != nil {
		return nil, err
	}
	spawned := &Spawned{Pid: host.Pid(), Log: c.LogOf(spec.Name), Worker: spec.Name, Warnings: warnings}
	var answer struct{ Error *model.Error }
	if errors.Join(json.NewEncoder(host.Stdin()).Encode(spec), json.NewDecoder(host.Stdout()).Decode(&answer)) != nil {
		return nil, fmt.Errorf("the worker's host did not start: %w", cmp.Or(host.Wait(), errors.New("it gave no answer")))
	}
	if answer.Error != nil {
		_ = host.Wait()
		return nil, answer.Error
	}
	return spawned, nil
}

// Run has a new worker answer one message, on a channel of its own, and returns
// its last word. The channel is removed, unless that fails.
func (d *Directory) Run(ctx context.Context, s Spawn, message string, warn func(string)) (string, error) {
	s.Channel, s.Timeout, s.WarnBefore = cmp.Or(s.Channel, "run-"+strings.ToLower(rand.Text()[:8])), cmp.Or(s.Timeout, "5m"), "0"
	ask := Message{Who: Who{Channel: s.Channel, As: "main"}, Text: message}
	spec, _, err := d.settle(At(d.Project, model.Channel{Name: s.Channel}), s)
	if spec.Name == ask.As {
		ask.As = "caller" // A worker passes over messages under its own name.
	}
	if err := cmp.Or(err, ask.check()); err != nil {
		return "", err
	}
	c, err := d.Create(s.Channel, ask.As, model.Topic{Ephemeral: true, Cwd: spec.Cwd}, false)
	if err != nil {
		return "", err
	}
	spawned, err := d.Spawn(s)
	if err != nil {
		return "", errors.Join(err, c.Remove())
	}
	for _, warning := range spawned.Warnings {
		warn(warning)
	}
	ask.To = []string{spawned.Worker}
	reply, err := converse(ctx, d.Talker("cli"), ask)
	if err != nil {
		_ = c.Kill(spawned.Worker, false) // It may be gone already.
		return "", fmt.Errorf("%w; the channel is kept: podium channel messages %s", err, c.Name)
	}
	return reply, c.Remove()
}

func converse(ctx context.Context, talk Talker, ask Message) (reply string, err error) {
	sent, err := talk.Send(ctx, ask)
	if err != nil {
		return "", err
	}
	kinds := []model.EventKind{model.EventMessage, model.EventDone, model.EventError, model.EventKilled}
	for since := sent.Seq; ; {
		page, err := talk.Wait(ctx, Watch{Who: ask.Who, Filter: Filter{Kinds: kinds}, Since: &since})
		if err != nil {
			return "", err
		}
		switch e := page.Events[0]; {
		case e.Kind == model.EventDone:
			return reply, nil
		case e.Kind == model.EventError:
			return "", fmt.Errorf("worker %s reported error: %s", ask.To[0], e.Message)
		case e.Kind == model.EventKilled:
			return "", fmt.Errorf("worker %s killed before done: %s", ask.To[0], e.Reason)
		case slices.Contains(ask.To, e.By):
			reply = e.Text
		}
		since = page.Next
	}
}
