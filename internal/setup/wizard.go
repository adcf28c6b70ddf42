package setup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/workflow"
)

// Asker is the person at the terminal.
type Asker interface {
	// Choose returns the index of an option. usual is that of the default, or -1.
	Choose(question string, options []string, usual int) (int, error)
	// Line returns some text, which is usual if none is typed.
	Line(question, usual string) (string, error)
	Tell(text string)
}

// wizard takes each answer from a flag, or else from the person. Its default is what
// set-up last wrote, so that running it again changes nothing, or else what it detects.
type wizard struct {
	project *project.Project
	path    string
	given   Options
	asker   Asker
	// earlier is the workflow that set-up last wrote here, or the defaults.
	earlier *workflow.Workflow

	// standalone says that the folder is in no repository. code is where the files are, or "" if not on this machine.
	standalone   bool
	code, origin string

	draft
	notes []string
}

func (w *wizard) note(format string, args ...any) {
	w.notes = append(w.notes, fmt.Sprintf(format, args...))
}

// settle returns the plan for the workflow file, and the workflow that will then be in force.
func (w *wizard) settle(ctx context.Context, force bool) (File, *workflow.Workflow, error) {
	old, action := inspect(w.path)
	if action == Kept && !force {
		if !reflect.ValueOf(w.given).IsZero() {
			w.note("The flags change nothing, since %s is yours. To see what they would write, add --output with another file; --force replaces it.", filepath.Base(w.path))
		}
		wf, err := w.load("")
		return File{Path: w.path, Action: Kept}, wf, err
	}
	w.earlier = workflow.Defaults()
	if old != "" {
		if earlier, err := w.load(old); err == nil {
			w.earlier = earlier
		}
	}
	for _, step := range []func(context.Context) error{w.findCode, w.chooseAgent, w.chooseTracker, w.chooseLifecycle, w.chooseRepository, w.chooseTickets, w.chooseCommands} {
		if err := step(ctx); err != nil {
			return File{}, nil, err
		}
	}
	text, err := render(workflow.FileName, w.draft)
	if err != nil {
		return File{}, nil, err
	}
	wf, err := w.load(text)
	if action == Kept {
		return File{Path: w.path, Action: Replaced, Text: stamp(text), mode: 0o644}, wf, err
	}
	return planFile(w.path, text, 0o644), wf, err
}

// load reads a text as the workflow file, or for "" the file itself.
func (w *wizard) load(text string) (*workflow.Workflow, error) {
	source := w.project.Source
	source.File, source.Text = w.path, text
	wf, err := workflow.Load(source)
	if err == nil {
		w.project.UseWorkflow(wf)
	}
	return wf, err
}

// choice is an answer with the words that offer it.
type choice struct{ value, words string }

// choose settles a question that has a flag.
func (w *wizard) choose(flag, given, question, usual string, choices []choice) (string, error) {
	var values, options []string
	for _, c := range choices {
		values, options = append(values, c.value), append(options, c.words)
	}
	switch {
	case given != "" && !slices.Contains(values, given):
		return "", model.Errorf(model.CodeInvalid, "%s must be one of %s, not %q", flag, strings.Join(values, ", "), given)
	case given != "" || w.asker == nil:
		return cmp.Or(given, usual), nil
	}
	at, err := w.asker.Choose(question, options, slices.Index(values, usual))
	return values[at], err
}

// line settles a question that needs some text.
func (w *wizard) line(given, question, usual string) (string, error) {
	if given != "" || w.asker == nil {
		return cmp.Or(given, usual), nil
	}
	return w.asker.Line(question, usual)
}

func (w *wizard) findCode(ctx context.Context) error {
	bare, err := w.load("---\n---\n")
	if err != nil {
		return err
	}
	if w.standalone = bare.Standalone; w.standalone {
		return nil
	}
	repo, err := w.project.Repo(ctx)
	if err != nil {
		return err
	}
	w.code, w.origin = repo.Top, repo.Origin()
	if _, err := repo.BaseBranch(ctx, ""); err != nil {
		w.note("Before the first start: %v.", err)
	}
	return nil
}

// agents are those that need no command, with their programs.
var agents = []struct{ kind, name, program string }{
	{"codex", "Codex", "codex"}, {"claude", "Claude Code", "claude"}, {"opencode", "OpenCode", "opencode"},
	{"oh-my-opencode", "OpenCode with oh-my-opencode", "opencode"}, {"omx", "OMX", "omx"}, {"omc", "OMC", "omc"},
}

func (w *wizard) chooseAgent(context.Context) (err error) {
	var all, installed []choice
	for _, agent := range agents {
		all = append(all, choice{agent.kind, agent.name})
		if _, err := exec.LookPath(agent.program); err == nil {
			installed = append(installed, all[len(all)-1])
		}
	}
	usual, offered := w.earlier.Agent.Kind, installed
	if len(installed) > 0 {
		usual = cmp.Or(usual, installed[0].value)
	}
	isOffered := func(kind string) bool {
		return slices.ContainsFunc(installed, func(c choice) bool { return c.value == kind })
	}
	if w.given.Agent != "" || !isOffered(usual) {
		offered = all
	}
	if len(offered) == 1 {
		w.Agent = usual
	} else if w.Agent, err = w.choose("--agent", w.given.Agent, "Which agent does the work?", usual, offered); err != nil {
		return err
	}
	if w.Agent == "" {
		w.note("No coding agent is on PATH. Install Codex, Claude Code or OpenCode; Podium takes the first that it finds.")
	} else if !isOffered(w.Agent) {
		w.note("%s is not on PATH yet; install it before the first start.", w.Agent)
	}
	return nil
}

func (w *wizard) chooseLifecycle(context.Context) error {
	given, usual := string(w.given.Lifecycle), string(w.earlier.Lifecycle)
	if w.Tracker == workflow.Board {
		given = cmp.Or(given, usual) // On the board, few want anything else.
	}
	lifecycle, err := w.choose("--lifecycle", given, "Who checks the work and moves the ticket?", usual, []choice{
		{string(workflow.Managed), "Podium: it runs the checks, and delivers nothing until you approve"},
		{string(workflow.AgentLed), "The agent: it pushes its own branch and moves the ticket, as in Symphony"},
	})
	w.AgentLed = lifecycle == string(workflow.AgentLed)
	return err
}

// chooseRepository settles where the code is, and where approved work goes.
func (w *wizard) chooseRepository(context.Context) error {
	onGitHub := w.Tracker == workflow.GitHub || w.Tracker == workflow.GitHubProject
	repo, err := w.askRepository(onGitHub)
	if err != nil {
		return err
	}
	address := w.origin
	switch info, statErr := os.Stat(repo); {
	case repo == "":
	case onGitHub:
		if w.Provider = append(w.Provider, pair{"repo", workflow.SlugOf(repo)}); workflow.SlugOf(repo) == "" {
			return model.Errorf(model.CodeInvalid, "the repository must be given as owner/name, not %q", repo)
		}
	case statErr == nil && info.IsDir():
		w.code, err = filepath.Abs(repo)
		w.Repository = &pair{"clone_url", w.code}
	case strings.Contains(repo, ":"):
		w.Repository, address = &pair{"clone_url", repo}, repo
	case workflow.SlugOf(repo) == repo:
		w.Repository, address = &pair{"slug", repo}, "https://github.com/"+repo
	default:
		return model.Errorf(model.CodeInvalid, "%q is no folder, no address and no owner/name on GitHub; check --repo", repo)
	}
	w.Clones = w.AgentLed && w.standalone
	if w.Tracker != workflow.Board && !w.AgentLed {
		w.Delivery = workflow.Merge
		if onGitHub && (w.standalone || address != "") || strings.Contains(address, "github.com") {
			w.Delivery = workflow.PullRequest
		}
	}
	return err
}

// askRepository returns "" where the workflow has no need to name one.
func (w *wizard) askRepository(onGitHub bool) (string, error) {
	usual, question := cmp.Or(w.earlier.Repository.Slug, w.earlier.Repository.CloneURL), "Which repository is worked on? (owner/name, an address or a path)"
	missing := w.project.Dir + " is not a git repository; run `git init` there, or give --repo to keep this folder apart from the code"
	switch {
	case w.Tracker == workflow.GitHubProject && (w.standalone || w.origin != ""):
		return cmp.Or(w.given.Repo, cmp.Or(w.earlier.Tracker.Repos...)), nil // Each item says where it belongs.
	case onGitHub:
		usual, question = cmp.Or(cmp.Or(w.earlier.Tracker.Repos...), workflow.SlugOf(w.origin)), "Which repository has the issues? (owner/name)"
		missing = "no origin says which repository on GitHub this is; give it with --repo OWNER/NAME"
	case !w.standalone && w.given.Repo != "":
		return "", model.Errorf(model.CodeInvalid, "--repo is for GitHub, or for a folder that is in no repository; this one is in %s", w.code)
	case !w.standalone:
		return "", nil
	}
	repo, err := w.line(w.given.Repo, question, usual)
	if repo == "" && err == nil {
		err = model.Errorf(model.CodeRepository, "%s", missing)
	}
	return repo, err
}

func (w *wizard) chooseCommands(context.Context) error {
	var found workflow.Detection
	if w.code != "" {
		found = workflow.DetectAll(w.code)
	}
	for _, doubt := range found.Doubts {
		w.note("Not guessed: %s.", doubt)
	}
	w.Setup, w.Checks = found.Setup, firstOf(w.given.Checks, w.earlierChecks(), found.Checks)
	if w.asker != nil && len(w.given.Checks) == 0 {
		if err := w.confirmChecks(); err != nil {
			return err
		}
	}
	if len(w.Checks) == 0 && !w.AgentLed {
		w.note("There are no checks, so all work will be labelled unchecked. Give one with --check, or under `checks` in the file.")
	}
	return nil
}

// promptedCheck starts the line of the prompt that gives a check to an agent that leads.
const promptedCheck = "   - {% raw %}`"

func (w *wizard) earlierChecks() []string {
	checks := w.earlier.Checks
	for line := range strings.Lines(w.earlier.Text()) {
		if check, found := strings.CutPrefix(line, promptedCheck); found {
			checks = append(checks, strings.TrimSuffix(check, "`{% endraw %}\n"))
		}
	}
	return checks
}

func (w *wizard) confirmChecks() error {
	if len(w.Checks) > 0 {
		question := "Every change must pass:\n  " + strings.Join(w.Checks, "\n  ") + "\nIs that right?"
		if at, err := w.asker.Choose(question, []string{"Yes", "No, I will give a command"}, 0); at == 0 || err != nil {
			return err
		}
	}
	check, err := w.asker.Line("Which command must every change pass? (empty for none)", "")
	if w.Checks = nil; check != "" {
		w.Checks = []string{check}
	}
	return err
}

// firstOf returns the first list that is not empty.
func firstOf(lists ...[]string) []string {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}
