package workflow

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"podium/internal/model"
)

// readSettings is the schema. A key is known because it is read here, with its
// type and default. A new key takes a field, a line here and a row in
// docs/gen/keys.md.tmpl, and a rule in restart.go if it widens what an agent can reach.
func readSettings(root *section) *Workflow {
	tracker, checks, review, delivery := root.get("tracker").section(), root.get("checks"), root.get("review"), root.get("delivery")
	kind, lifecycle := readTrackerKind(tracker), Managed
	if kind != Board && checks.node == nil && review.node == nil && delivery.node == nil {
		lifecycle = AgentLed
	}
	w := &Workflow{
		Lifecycle:   oneOf(root.get("lifecycle"), lifecycle, Managed, AgentLed),
		Polling:     Polling{Interval: root.get("polling").section().get("interval_ms").milliseconds(30*time.Second, 1)},
		Hooks:       readHooks(root.get("hooks").section()),
		Hours:       readHours(root.get("hours")),
		Checks:      listOf(checks, value.verbatim),
		MaxFixLoops: root.get("max_fix_loops").count(3, 0),
		Budget:      readBudget(root.get("budget").section()),
		Sandbox:     readSandbox(root.get("sandbox").section()),
		Server:      readServer(root.get("server").section()),
		Notify:      listOf(root.get("notify"), readNotify),
	}
	w.Tracker = readTracker(tracker, kind, w.Lifecycle)
	w.Delivery = readDelivery(delivery.section(), &w.Tracker, w.Lifecycle)
	w.Repository = readRepository(root.get("repository").section(), cmp.Or(w.GitHub(), &w.Tracker))
	codex := root.get("codex").section()
	w.Codex = readCodex(codex)
	w.readKinds(root, codex)
	w.Agent = w.readAgent(root.get("agent").section(), codex.get("command"))
	w.Review = w.readReview(review.section(), Review{Human: true})
	w.Routes = w.readRoutes(root.get("routes"))
	w.Team = readTeam(root.get("team").section(), w.Lifecycle)
	w.Workspace = readWorkspace(root.get("workspace").section(), w.Lifecycle, w.Hooks)

	root.refuse("max_concurrency", "project_url")
	w.Database = readDatabase(root.get("database").section())
	w.ContinuationGuidance = readContinuation(root.get("continuation_guidance"), w.Lifecycle)
	w.requireNoWrites(tracker.get("read_only"))
	if w.Lifecycle == AgentLed && len(w.Checks) > 0 {
		checks.warn("are run only with `lifecycle: managed`")
	}
	return w
}

// requireNoWrites refuses, beside tracker.read_only, whatever writes to the tracker or a remote without an approval.
func (w *Workflow) requireNoWrites(readOnly value) {
	unattended := !w.Review.Human || w.Delivery.AutoMerge != "" || slices.ContainsFunc(w.Routes, func(r Route) bool { return !r.Review.Human })
	if w.Tracker.ReadOnly && (w.Lifecycle != Managed || unattended) {
		readOnly.fail("needs `lifecycle: managed` and `review.human: true`, and no delivery.auto_merge")
	}
}

func readWorkspace(s *section, lifecycle Lifecycle, hooks Hooks) Workspace {
	s.refuse("isolation", "repo", "base_branch")
	usual := Git
	if lifecycle == AgentLed && hooks.AfterCreate != "" {
		usual = Directory
	}
	strategy := s.get("strategy")
	workspace := Workspace{
		Root:      s.get("root").hostPath(),
		Strategy:  oneOf(strategy, usual, Git, Directory),
		Setup:     listOf(s.get("setup"), value.verbatim),
		Keep:      listOf(s.get("keep"), value.projectPattern),
		Copy:      listOf(s.get("copy"), value.projectPattern),
		Retention: readRetention(s.get("retention_days")),
	}
	if lifecycle == Managed && workspace.Strategy == Directory {
		strategy.fail("the managed lifecycle needs git workspaces; set `strategy: git`, or `lifecycle: agent` to keep directory")
	}
	return workspace
}

func readRetention(v value) time.Duration {
	const usual, century = 14, 36_500
	if v.unlimited() {
		return -1
	}
	return time.Duration(min(v.whole(usual, 0), century)) * 24 * time.Hour
}

func readHooks(s *section) Hooks {
	return Hooks{
		AfterCreate:  s.get("after_create").verbatim(),
		BeforeRun:    s.get("before_run").verbatim(),
		AfterRun:     s.get("after_run").verbatim(),
		BeforeRemove: s.get("before_remove").verbatim(),
		Timeout:      s.get("timeout_ms").milliseconds(time.Minute, 1),
		OnHost:       s.get("on_host").boolean(false),
	}
}

func (w *Workflow) readAgent(s *section, codexCommand value) Agent {
	s.refuse("type", "max_sessions", "max_total_tokens", "max_total_tokens_by_state", "max_total_turns")
	choice, candidates, fallback := w.readMainChoice(s, codexCommand), s.get("candidates"), s.get("fallback")
	agent := Agent{
		Candidates:           w.readCandidates(candidates, choice),
		Models:               listOf(s.get("models"), value.text),
		Choice:               choice,
		MaxMemory:            s.get("max_memory").size(Size{Fraction: 0.5}),
		Env:                  listOf(s.get("env"), readVariableName),
		MaxConcurrent:        s.get("max_concurrent_agents").count(10, 1),
		MaxConcurrentByState: readStateLimits(s.get("max_concurrent_agents_by_state"), w.Tracker.Hosted()),
		MaxTurns:             s.get("max_turns").count(20, 1),
		MaxAttempts:          s.get("max_attempts").count(3, 1),
		MaxRuns:              s.get("max_runs").count(10, 1),
		RetryBaseDelay:       s.get("retry_base_delay_ms").milliseconds(10*time.Second, 0),
		MaxRetryBackoff:      s.get("max_retry_backoff_ms").milliseconds(5*time.Minute, 1),
		Timeout:              s.get("timeout_ms").milliseconds(2*time.Hour, 1),
	}
	if len(agent.Candidates) > 0 && !s.get("kind").isSet() && !s.get("command").isSet() {
		agent.Choice = agent.Candidates[0]
	}
	inherit := s.get("inherit_environment")
	if agent.InheritEnv = inherit.boolean(false); agent.InheritEnv && agent.Kind != kindCommand {
		inherit.fail("is only for a command of your own, not for %s; name the variables that it needs instead", cmp.Or(agent.Kind, "an agent found on PATH"))
	}
	if fallback.isSet() {
		if agent.Fallback = new(w.readChoice(fallback.section(), Choice{})); agent.Fallback.Kind == "" || agent.Fallback.Kind == agent.Kind {
			fallback.fail("needs another kind than agent.kind, because a quota holds every agent of a kind")
		}
	}
	return agent
}

func readVariableName(v value) string {
	name := v.verbatim()
	if !isVariableName(name) {
		// The value is not quoted: it is likely to be NAME=secret.
		v.fail("must be a variable's name alone, with no $ or =; its value comes from the environment or %s", dotEnvName)
	} else if _, err := v.reader.env.lookup(name); err != nil && v.reader.env.faultOf(name) != "" {
		v.fail("%v", err)
	}
	return name
}

// readStateLimits passes over bad entries, as the specification requires, but says so.
func readStateLimits(v value, hosted bool) map[string]int {
	limits := map[string]int{}
	for name, entry := range v.pairs() {
		if name = model.Fold(name); !hosted {
			state, err := model.ParseState(name)
			if name = string(state); err != nil {
				entry.warnAs(CodeStateLimit, "ignored: %v", err)
				continue
			}
		}
		n, err := parseWhole(entry.text())
		if err != nil || n < 1 {
			entry.warnAs(CodeStateLimit, "ignored: it must be a whole number of at least 1")
			continue
		}
		limits[name] = int(n)
	}
	return limits
}

func readCodex(s *section) Codex {
	codex := Codex{
		ApprovalPolicy:    readApprovalPolicy(s.get("approval_policy")),
		ThreadSandbox:     oneOf(s.get("thread_sandbox"), "", "read-only", "workspace-write", "danger-full-access"),
		TurnSandboxPolicy: readSandboxPolicy(s.get("turn_sandbox_policy")),
		TurnTimeout:       s.get("turn_timeout_ms").milliseconds(time.Hour, 1),
		ReadTimeout:       s.get("read_timeout_ms").milliseconds(5*time.Second, 1),
	}
	// The specification switches the stall timer off with any number below 1.
	stall := s.get("stall_timeout_ms")
	if n, err := parseWhole(stall.text()); err != nil || n > 0 {
		codex.StallTimeout = stall.milliseconds(5*time.Minute, 0)
	}
	return codex
}

func (w *Workflow) readReview(s *section, usual Review) Review {
	review := Review{Human: s.get("human").boolean(usual.Human), Agent: usual.Agent}
	if v := s.get("agent"); v.isNull() {
		review.Agent = nil
	} else if v.isSet() {
		review.Agent = new(w.readChoice(v.section(), Choice{Kind: w.Agent.Kind, Command: w.commands[w.Agent.Kind]}))
		if _, isCrew := w.Crews[review.Agent.Kind]; isCrew {
			v.fail("cannot be of kind %s, whose workers have no way to give a verdict; choose another kind", review.Agent.Kind)
		}
	}
	return review
}

func readDelivery(s *section, tracker *Tracker, lifecycle Lifecycle) Delivery {
	mode, merge, hub, usual := s.get("mode"), s.get("auto_merge"), s.get("github"), Merge
	if tracker.Hosted() && lifecycle == Managed {
		usual = PullRequest
	}
	d := Delivery{
		Mode:      oneOf(mode, usual, Merge, PullRequest, BranchOnly),
		Stack:     s.get("stack").boolean(true),
		AutoMerge: oneOf(merge, "", "squash", "merge"),
	}
	switch {
	case d.Mode != PullRequest && merge.isSet():
		merge.fail("needs `mode: pull_request`")
	case hub.isSet() && (d.Mode != PullRequest || tracker.OnGitHub()):
		hub.fail("is for pull requests when the tracker is not GitHub's, whose own settings are used otherwise")
	case d.Mode == PullRequest && lifecycle != Managed:
		mode.fail("pull_request needs `lifecycle: managed`; an agent that leads opens its own")
	case d.Mode == PullRequest && !tracker.OnGitHub():
		d.GitHub = &Tracker{Kind: GitHub}
		d.GitHub.readGitHubAccess(hub.section())
	}
	return d
}

func readBudget(s *section) Budget {
	tokens := func(key string, fallback int64) int64 {
		return limit(s.get(key), func(v value) int64 { return v.whole(fallback, 1) })
	}
	dollars := func(key string) float64 {
		return limit(s.get(key), func(v value) float64 { return v.dollars(0) })
	}
	budget := Budget{
		IssueTokens:  tokens("issue_tokens", 3_000_000),
		IssueUSD:     dollars("issue_usd"),
		DayTokens:    tokens("day_tokens", 50_000_000),
		DayUSD:       dollars("day_usd"),
		QuotaReserve: s.get("quota_reserve").reserve(0.1),
		Prices:       map[string]Price{},
	}
	for name, price := range s.get("prices").pairs() {
		budget.Prices[name] = readPrice(price.section())
	}
	return budget
}

func readPrice(s *section) Price {
	input, output := s.get("input"), s.get("output")
	if !input.isSet() || !output.isSet() {
		s.fail("needs both input and output, in dollars per million tokens")
	}
	price := Price{Input: input.dollars(0), Output: output.dollars(0)}
	price.Cached = s.get("cached").dollars(price.Input)
	return price
}

func readServer(s *section) Server {
	server, port := Server{Host: cmp.Or(s.get("host").text(), "127.0.0.1")}, s.get("port")
	if port.isSet() {
		if server.Port = new(port.count(0, 0)); *server.Port > MaxPort {
			port.mustBe("a port, from 0 to 65535")
		}
	}
	return server
}

func readSandbox(s *section) Sandbox {
	return Sandbox{
		Enabled:  s.get("enabled").boolean(true),
		Readable: listOf(s.get("readable"), value.hostPath),
		Writable: listOf(s.get("writable"), value.hostPath),
	}
}

func readNotify(v value) Notify {
	all := []Occasion{OnParked, OnReview, OnStopped, OnStalled, OnFinished}
	s := v.section()
	address, on := s.get("url"), s.get("on")
	notify := Notify{URL: address.text(), Command: s.get("command").verbatim(), On: all}
	if on.isSet() {
		notify.On = listOf(on, func(v value) Occasion { return oneOf(v, "", all...) })
		if len(notify.On) == 0 {
			on.fail("is empty; name an occasion, or leave it out for all of them")
		}
	}
	if (notify.URL == "") == (notify.Command == "") {
		s.fail("needs either a url or a command, and not both")
	}
	if notify.URL != "" {
		// The address is not quoted: a webhook's is its secret.
		if u, err := url.Parse(notify.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			address.fail("must be an http:// or https:// address")
		}
	}
	return notify
}
