package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/tickets"
	"podium/internal/tracker"
	"podium/internal/tracker/github"
	"podium/internal/workflow"
)

func (e *exam) checkTracker(ctx context.Context) {
	settings := &e.wf.Tracker
	if hub := e.wf.Delivery.GitHub; hub != nil && !settings.OnGitHub() {
		e.checkToken(ctx, hub)
	}
	if !settings.Hosted() || !e.checkToken(ctx, settings) {
		return
	}
	var catalog *tracker.Catalog
	mirror, err := tickets.New(e.project, e.wf, quiet)
	if err == nil {
		catalog, err = mirror.Catalog(ctx)
	}
	if err != nil {
		e.add(unreachable("tracker", err))
		return
	}
	for _, name := range catalog.ReadOnly {
		e.add(failure("tracker", "the token can read "+name+" but not change it", "give its user write access, or use another token"))
	}
	e.passUnless("tracker", settings.Kind+" takes the token, and has what the workflow names")
	e.checkStates(catalog)
	e.checkLabels(catalog)
	e.checkPriorities(catalog)
}

func unreachable(check string, err error) Finding {
	if tracker.NeedsPerson(err) {
		return failed(check, err, "correct that in the workflow, or give the token access")
	}
	return failed(check, err, "check the network and tracker.provider.api_url, and try again later")
}

// checkToken reports whether there is one that the service takes.
func (e *exam) checkToken(ctx context.Context, settings *workflow.Tracker) bool {
	source := e.sourceOf(settings)
	site, _ := url.Parse(settings.WebURL())
	needed := []string{"repo"}
	if settings.Kind == workflow.GitHubProject {
		needed = append(needed, "project")
	}
	gh := func(action string) *remedy {
		if source != "gh" {
			return nil
		}
		return attend("gh", "auth", action, "--hostname", site.Host, "--scopes", strings.Join(append(needed, "read:org"), ","))
	}
	if _, err := e.project.TrackerToken(ctx, settings); err != nil {
		e.add(unreachable("token", err).with(gh("login")))
		return false
	}
	e.report.AuthSource = source
	from := map[string]string{"env": "the environment", "file": "the workflow file", "app": "the GitHub App", "gh": "`gh auth token`"}[source]
	if !settings.OnGitHub() {
		e.add(passed("token", settings.Kind+"'s comes from "+from))
		return true
	}
	scopes, known, err := github.NewAccount(settings, e.project.TokenSource(settings), tracker.NewGate(time.Time{})).Scopes(ctx)
	if err != nil {
		e.add(unreachable("token", err).with(gh("login")))
		return false
	}
	missing := slices.DeleteFunc(slices.Clone(needed), func(scope string) bool {
		return !known || slices.Contains(scopes, scope) || scope == "repo" && slices.Contains(scopes, "public_repo")
	})
	if len(missing) == 0 {
		if known {
			from += ", with the scopes " + strings.Join(scopes, ", ")
		}
		e.add(passed("token", "GitHub's comes from "+from))
		return true
	}
	finding := failure("token", "GitHub's, from "+from+", lacks the scope "+strings.Join(missing, " and "), "add that at "+settings.WebURL()+"/settings/tokens")
	if finding.remedy = gh("refresh"); finding.remedy != nil {
		finding.Fix = "run `" + finding.remedy.what + "`"
	}
	e.add(finding)
	return false
}

// sourceOf follows the order of project.TrackerToken.
func (e *exam) sourceOf(settings *workflow.Tracker) string {
	switch app, _ := e.project.AppSettings(e.wf); {
	case settings.TokenWritten:
		return "file"
	case settings.OnGitHub() && !settings.NamesToken() && app.ID != "":
		return "app"
	case settings.OnGitHub() && !settings.NamesToken() && settings.Token == "":
		return "gh"
	}
	return "env"
}

// lacking returns the names that are not among those that exist.
func lacking(names []string, exist workflow.States) []string {
	return slices.DeleteFunc(slices.Clone(names), exist.Has)
}

func (e *exam) checkStates(catalog *tracker.Catalog) {
	if catalog.Columns == nil {
		return
	}
	var states workflow.States
	for _, column := range catalog.Columns {
		states = append(states, column.Name)
	}
	settings := &e.wf.Tracker
	drifted := func(level Level, key string, names ...string) {
		if gone := lacking(names, states); len(gone) > 0 {
			e.add(Finding{Check: "statuses", Level: level, Path: key, Message: key + " names " + strings.Join(gone, ", ") + ", which the tracker does not have",
				Fix: "use one of " + strings.Join(states, ", ") + ", or add it to the tracker"})
		}
	}
	if slices.ContainsFunc(settings.Active, states.Has) {
		drifted(Warning, "tracker.active_states", settings.Active...)
	} else {
		drifted(Failure, "tracker.active_states", settings.Active...)
	}
	drifted(Warning, "tracker.terminal_states", settings.Terminal...)
	drifted(Warning, "tracker.provider.planning_states", settings.Planning...)
	drifted(Warning, "tracker.provider.blocker_check_states", lacking(settings.BlockerStates, settings.Active)...)
	for _, state := range slices.Sorted(maps.Keys(settings.Moves)) {
		if move := settings.Moves[state]; !move.Optional {
			drifted(Failure, "tracker.moves."+string(state), move.To)
		}
	}
	e.passUnless("statuses", "agents take what is in "+strings.Join(settings.Active, " or ")+", of "+strings.Join(states, ", "))
}

func (e *exam) checkLabels(catalog *tracker.Catalog) {
	settings := &e.wf.Tracker
	wanted := slices.Concat(settings.Labels, settings.RequiredLabels, settings.Include)
	if settings.Kind == workflow.GitHub {
		wanted = append(wanted, lacking(settings.Active[:1], workflow.States{workflow.Open})...)
	}
	if catalog.Labels == nil || len(wanted)+len(settings.Exclude) == 0 {
		return
	}
	const fix = "create the label, or correct its name in the workflow"
	if gone := lacking(wanted, catalog.Labels); len(gone) > 0 {
		e.add(warning("labels", "tickets are chosen by "+strings.Join(gone, ", ")+", and the tracker has no such label", fix))
	}
	if gone := lacking(settings.Exclude, catalog.Labels); len(gone) > 0 {
		e.add(warning("labels", "tickets are kept out by "+strings.Join(gone, ", ")+", and the tracker has no such label", fix))
	}
	e.passUnless("labels", "the tracker has all that the workflow chooses tickets by")
}

func (e *exam) checkPriorities(catalog *tracker.Catalog) {
	priority := e.wf.Tracker.Priority
	live, offered, key := catalog.Priorities, catalog.Priorities, "tracker.provider.priority.values"
	if priority.Field == "" {
		looksLikeOne := regexp.MustCompile(`(?i)^(p\d|prio(rity)?\W.*)$`).MatchString
		live, key = catalog.Labels, "tracker.provider.priority.labels"
		offered = slices.DeleteFunc(slices.Clone(live), func(label string) bool { return !looksLikeOne(label) })
	}
	if len(priority.Values) == 0 || live == nil {
		return
	}
	mapped := slices.Sorted(maps.Keys(priority.Values))
	if stale := lacking(mapped, live); len(stale) > 0 {
		e.add(warning("priorities", fmt.Sprintf("%s maps %s, which the tracker does not have", key, strings.Join(stale, ", ")), "remove or rename that in "+key))
	}
	if unmapped := lacking(offered, mapped); len(unmapped) > 0 {
		e.add(warning("priorities", "a ticket with "+strings.Join(unmapped, " or ")+" has no priority, and starts last", "give that a number in "+key))
	}
	e.passUnless("priorities", "the workflow maps "+model.Count(len(mapped), "name")+", as the tracker has them")
}
