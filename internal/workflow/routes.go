package workflow

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"podium/internal/model"
)

// Route is the settings for the issues that have all of some labels, and a state if it names one.
// What the file leaves out of it is filled in from the workflow's own.
type Route struct {
	Labels []string
	State  string

	Agent      Choice
	Candidates []Choice
	Review     Review
	PlanFirst  bool
}

// maxCandidates keeps a slip in the file from multiplying the cost of every issue.
const maxCandidates = 8

func (w *Workflow) readRoutes(v value) []Route {
	catchAll := false
	return listOf(v, func(item value) Route {
		if catchAll {
			item.fail("can never match, because an earlier route has neither labels nor a state")
		}
		route := w.readRoute(item.section())
		catchAll = len(route.Labels) == 0 && route.State == ""
		return route
	})
}

func (w *Workflow) readRoute(s *section) Route {
	state, agent, review := s.get("state"), s.get("agent"), s.get("review")
	route := Route{
		Labels: listOf(s.get("labels"), func(v value) string { return model.Fold(v.text()) }), State: model.Fold(state.text()),
		Agent: w.Agent.Choice, Candidates: w.Agent.Candidates, Review: w.readReview(review.section(), w.Review), PlanFirst: s.get("plan_first").boolean(false),
	}
	if route.State != "" && !w.Tracker.Hosted() {
		parsed, err := model.ParseState(route.State)
		if route.State = string(parsed); err != nil || parsed != model.Todo && parsed != model.Retry {
			state.mustBe("todo or retry, the states from which the board starts work")
		}
	}
	if agent.isSet() {
		settings := agent.section()
		route.Agent = w.readChoice(settings, w.Agent.Choice)
		route.Candidates = w.readCandidates(settings.get("candidates"), route.Agent)
	}
	if review.isSet() && w.Lifecycle != Managed {
		review.fail("needs `lifecycle: managed`")
	}
	return route
}

func (w *Workflow) readCandidates(v value, usual Choice) []Choice {
	candidates := listOf(v, func(item value) Choice { return w.readChoice(item.section(), usual) })
	switch n := len(candidates); {
	case n == 1 || n > maxCandidates:
		v.fail("must list from 2 to %d agents, not %d", maxCandidates, n)
	case n > 0 && w.Lifecycle != Managed:
		v.fail("needs `lifecycle: managed`, whose checks pick among the results")
	}
	return candidates
}

// workers yields each agent that may work on an issue, by its key in the file.
func (w *Workflow) workers(yield func(string, Choice) bool) {
	offer := func(key string, usual Choice, candidates []Choice) bool {
		for i, candidate := range candidates {
			if !yield(fmt.Sprintf("%s.candidates[%d]", key, i), candidate) {
				return false
			}
		}
		return yield(key, usual)
	}
	if !offer("agent", w.Agent.Choice, w.Agent.Candidates) || w.Agent.Fallback != nil && !yield("agent.fallback", *w.Agent.Fallback) {
		return
	}
	for _, name := range w.Agent.Models {
		choice := w.Agent.Choice
		if choice.Model = name; !yield("agent", choice) {
			return
		}
	}
	for i, route := range w.Routes {
		if !offer(fmt.Sprintf("routes[%d].agent", i), route.Agent, route.Candidates) {
			return
		}
	}
}

// Choices yields every agent that the workflow names, reviewers included, by its key in the file.
func (w *Workflow) Choices() iter.Seq2[string, Choice] {
	return func(yield func(string, Choice) bool) {
		for key, choice := range w.workers {
			if !yield(key, choice) {
				return
			}
		}
		if w.Review.Agent != nil && !yield("review.agent", *w.Review.Agent) {
			return
		}
		for i, route := range w.Routes {
			if route.Review.Agent != nil && !yield(fmt.Sprintf("routes[%d].review.agent", i), *route.Review.Agent) {
				return
			}
		}
	}
}

// Whole is the workflow that this one was narrowed from by For or With, or else itself.
func (w *Workflow) Whole() *Workflow { return cmp.Or(w.whole, w) }

// RoutingOf is what routes go by for an issue now.
func (w *Workflow) RoutingOf(issue *model.Issue) model.Routing {
	if issue.Member != nil && issue.Overrides.Routed != nil {
		return *issue.Overrides.Routed
	}
	routing := model.Routing{Labels: issue.Labels, State: string(cmp.Or(issue.LiveFrom, issue.State))}
	if issue.Ticket != nil {
		routing.State = model.Fold(issue.Ticket.State)
	}
	// That Podium has started on an issue is no reason for another route.
	unmoved := routing.State == model.Fold(w.Tracker.Moves[model.InProgress].To)
	if issue.Ticket == nil {
		unmoved = routing.State != string(model.Todo) && routing.State != string(model.Retry)
	}
	if first := issue.Overrides.Routed; first != nil && unmoved {
		routing.State = first.State
	}
	return routing
}

func (w *Workflow) route(by model.Routing) Route {
	for _, route := range w.Routes {
		if (route.State == "" || route.State == by.State) && isSubset(route.Labels, by.Labels) {
			return route
		}
	}
	return Route{Agent: w.Agent.Choice, Candidates: w.Agent.Candidates, Review: w.Review}
}

// stricter has every look at the work that either policy asks for, and the first one's reviewer.
func stricter(a, b Review) Review {
	return Review{Human: a.Human || b.Human, Agent: cmp.Or(a.Agent, b.Agent)}
}

// For returns the workflow as it applies to one issue.
func (w *Workflow) For(issue *model.Issue) *Workflow {
	whole := w.Whole()
	c, route := *whole, whole.route(whole.RoutingOf(issue))
	c.whole, c.Agent.Choice, c.Agent.Candidates, c.Review, c.PlanFirst = whole, route.Agent, route.Candidates, route.Review, route.PlanFirst
	if first := issue.Overrides.Routed; first != nil {
		// An agent may hold the means to label its own ticket, and must not choose its own reviewer that way.
		was := whole.route(*first)
		c.Review, c.PlanFirst = stricter(was.Review, c.Review), c.PlanFirst || was.PlanFirst
	}
	narrowed := c.With(issue.Overrides)
	if issue.Member != nil {
		// Its parent's result is what is reviewed and delivered.
		narrowed.Review, narrowed.PlanFirst, narrowed.Agent.Candidates, narrowed.Delivery.Mode = Review{}, false, nil, Merge
	}
	return narrowed
}

// With returns a copy that has some settings fixed. A kind that has no command is left with an empty one.
func (w *Workflow) With(overrides model.Overrides) *Workflow {
	c := *w
	c.whole = w.Whole()
	if kind, n := overrides.Agent, overrides.Candidate; kind != "" {
		if n > 0 && n <= len(w.Agent.Candidates) && w.Agent.Candidates[n-1].Kind == kind {
			c.Agent.Choice = w.Agent.Candidates[n-1]
		} else if kind != w.Agent.Kind {
			c.Agent.Choice = Choice{Kind: kind, Command: w.commands[kind]}
		}
		c.Agent.Candidates, c.Agent.Models, c.Agent.Fallback, c.Routes = nil, nil, nil, nil
	}
	if name := overrides.Model; name != "" && overrides.Candidate == 0 {
		if marked, named := c.whole.naming(name, c.Agent.Choice); named && (overrides.Agent == "" || overrides.Agent == marked.Kind) {
			c.Agent.Choice, c.Agent.Candidates = marked, nil
		}
	}
	if len(overrides.Checks) > 0 {
		c.Checks = slices.Clone(overrides.Checks)
		c.Lifecycle, c.Workspace.Strategy = Managed, Git
		// That hook fills an empty folder, and would fail in a checkout.
		if w.Workspace.Strategy == Directory {
			c.Hooks.AfterCreate = ""
		}
	}
	return &c
}

// naming finds an agent that the workflow gives a model to, and prefers one that is like usual.
func (w *Workflow) naming(name string, usual Choice) (found Choice, named bool) {
	for _, choice := range w.workers {
		switch {
		case model.Fold(choice.Model) != model.Fold(name):
		case choice.Kind == usual.Kind && choice.Command == usual.Command:
			usual.Model = choice.Model
			return usual, true
		case !named:
			found, named = choice, true
		}
	}
	return found, named
}

// OnFallback returns a copy in which the fallback agent does the work.
func (w *Workflow) OnFallback() *Workflow {
	c := *w
	c.whole, c.Agent.Choice = w.Whole(), *w.Agent.Fallback
	return &c
}
