package e2e

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"podium/test/scripted"
)

// notRun has the start of each line of the examples that is left out, and why.
var notRun = map[string]string{
	"make ":          "it builds or tests Podium itself",
	"go test ":       "it tests Podium itself",
	"gh issue list ": "it reads github.com",
	"podium setup --non-interactive --project https://github.com/": "it reads github.com",
	"podium e2e run-fixture --repo ":                               "it writes to github.com",
	"podium status --watch":                                        "it needs a terminal",
}

// untilStopped has the commands that go on until they are stopped, and what each prints once it works.
var untilStopped = map[string]*regexp.Regexp{
	"podium serve-web": regexp.MustCompile(`Dashboard: `),
	"podium worker":    regexp.MustCompile(`takes up to`),
	"curl -N":          regexp.MustCompile(`StatusUpdate`),
}

// reader is somebody who types the examples of one section, in a project like the one that it speaks of.
type reader struct {
	*rig
	// before has what happens between the lines, by the start of the line that comes next.
	before map[string]func()
	// after checks what the section promises.
	after func()
	// dashboard is where the last command that serves said that it does.
	dashboard string
}

// stages prepares the sections that need more than a project with a quick agent.
var stages = map[string]func(*reader){
	"README.md#podium": func(r *reader) {
		r.haveOnlyRealAgents()
		r.before["podium approve"] = func() { r.is("POD-4", "review") }
		r.after = func() { r.is("POD-4", "done") }
	},
	"docs/getting-started.md#a-first-issue": func(r *reader) {
		r.haveOnlyRealAgents()
		r.after = func() { r.is("POD-1", "done") }
	},
	"docs/getting-started.md#a-first-night": func(r *reader) { r.after = func() { r.is("POD-2", "review") } },
	"docs/channels.md#a-lead-and-two-workers": func(r *reader) {
		r.haveOnlyRealAgents()
		r.write("docs/grammar.md", "A list of numbers.\n")
		r.before["podium channel interrupt"] = func() {
			r.contains(r.podium("channel", "messages", "parser", "--kind", "done", "--raw"), `"by":"coder"`, `"by":"tester"`)
		}
	},
	"docs/review.md#review-and-landing": func(r *reader) {
		r.haveInReview(4)
		r.after = func() { r.is("POD-2", "done"); r.is("POD-3", "todo"); r.is("POD-4", "cancelled") }
	},
	"docs/review.md#research": func(r *reader) {
		r.haveInReview(4)
		r.create("Which parser?", "--type", "research")
		r.podium("start", "--until-empty")
		r.after = func() { r.is("POD-6", "todo") }
	},
	"docs/api.md#the-http-api": func(r *reader) {
		r.before[`curl -H "$auth" -X POST`] = func() { r.await("POD-1", "review") }
		r.after = func() { r.await("POD-1", "done") }
	},
	"docs/import.md#import-and-export": func(r *reader) {
		r.write(".contrabass/board/manifest.json", `{"schema_version": "1", "issue_prefix": "CB", "next_issue_number": 2}`)
		r.write(".contrabass/board/issues/CB-1.json", `{"id": "CB-1", "identifier": "CB-1", "title": "From Contrabass", "state": "todo"}`)
		r.write("list.md", r.example("docs/import.md#markdown", "markdown"))
		r.before["podium board export"] = func() { r.podium("board", "import", "list.md") }
		r.after = func() { r.contains(r.sh("cat board.csv"), "Sort the output", "From Contrabass", "Add logout") }
	},
	"docs/teams.md#teams": func(r *reader) { r.after = func() { r.is("POD-1", "review") } },
	"docs/teams.md#workers-of-your-own": func(r *reader) {
		r.write(r.home+"/tasks.json", r.example("docs/teams.md#a-file-of-tasks", "json"))
		r.podium("pause")
		r.exits(1, "team", "run", "--tasks", r.home+"/tasks.json", "--name", "oauth")
		r.before["podium team task transition"] = func() { r.sh("touch exchange; git add exchange; git commit -qm Exchange") }
		r.after = func() { r.contains(r.podium("diff", "POD-2"), "exchange") }
	},
	"docs/pull-requests.md#pull-requests": func(r *reader) {
		hub := r.haveHosted("board")
		hub.usePulls("", "")
		hub.add("first")
		hub.drain()
		r.after = func() { hub.hasPulls(1) }
	},
	"docs/trackers.md#one-ticket": func(r *reader) {
		hub := r.haveHosted("github")
		hub.use("", "", managed)
		ticket := hub.add("first")
		r.after = func() { hub.is(ticket.id, "review") }
	},
	"docs/github-app.md#set-up": func(r *reader) {
		hub := r.haveHosted("github")
		hub.use("", "", managed)
		r.before["podium github-app installations"] = func() { hub.registerApp().Install("acme") }
	},
	"docs/cluster.md#a-cluster": func(r *reader) {
		r.create("Filed in SQLite", "--backlog")
		r.env = append(r.env, "PODIUM_DATABASE_URL="+databases.Database(r))
		r.configure(quickAgent + "\ndatabase: {url: $PODIUM_DATABASE_URL}\nrepository: {clone_url: " + r.root + "/remote.git}")
		r.sh("git commit -qam Cluster; git clone -q --bare . " + r.root + "/remote.git")
		r.after = func() { r.is("POD-1", "backlog") }
	},
}

const (
	ownFile    = `echo work >"work-$PODIUM_ISSUE_IDENTIFIER"`
	quickAgent = "agent: {kind: command, command: '" + ownFile + "; echo Done'}\nchecks: [make test]"
)

// haveOnlyRealAgents is a repository in which Podium has never been set up.
func (r *reader) haveOnlyRealAgents() {
	r.sh("git rm -q WORKFLOW.md; git commit -qm 'No workflow'")
	r.useModel(scripted.Steps(scripted.Shell(ownFile)))
}

func (r *reader) haveInReview(count int) {
	for i := range count {
		r.create(fmt.Sprint("Issue ", i))
	}
	r.podium("start", "--until-empty")
}

func (r *reader) haveHosted(kind string) *hostedRig {
	hub := newHostedRig(r.T, kind)
	r.rig = hub.rig
	return hub
}

func (r *reader) example(section, language string) string {
	examples := examplesIn(r.T, language)
	at := slices.IndexFunc(examples, func(e example) bool { return e.section == section })
	if at < 0 {
		r.Fatalf("%s has no example in %s", section, language)
	}
	return examples[at].text
}

// startOf looks a line up among the starts of lines.
func startOf[T any](starts map[string]T, line string) (start string, found bool) {
	for start := range starts {
		if strings.HasPrefix(line, start) {
			return start, true
		}
	}
	return "", false
}

func TestManualShellExamplesRun(t *testing.T) {
	t.Parallel()
	scripts, all := map[string]string{}, "\n"
	for _, example := range examplesIn(t, "sh") {
		scripts[example.section] += example.text
		all += example.text
	}
	for section := range stages {
		if scripts[section] == "" {
			t.Errorf("%s has a stage, and no example", section)
		}
	}
	for start := range notRun {
		if !strings.Contains(all, "\n"+start) {
			t.Errorf("no example has %q", start)
		}
	}
	for _, section := range slices.Sorted(maps.Keys(scripts)) {
		t.Run(filepath.Base(section), func(t *testing.T) {
			t.Parallel()
			r := &reader{before: map[string]func(){}, after: func() {}, rig: newRig(t, quickAgent,
				"Makefile", "test:\n\ttest -f README.md\n", "backlog.csv", "Title\nSort the output\nDocument the flags\n")}
			if stage := stages[section]; stage != nil {
				stage(r)
			}
			r.follow(scripts[section])
			r.after()
		})
	}
}

// follow runs a script a line at a time, and requires each to succeed.
func (r *reader) follow(script string) {
	r.write(r.root+"/editor", `#!/bin/sh`+"\n"+`echo Edited. >>"$1"`)
	r.env = append(r.env, "EDITOR="+r.root+"/editor")
	r.Cleanup(r.stopDaemon)
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	r.must(err)
	var said bytes.Buffer
	shell, err := interp.New(interp.Dir(r.repo), interp.Env(expand.ListEnviron(r.env...)), interp.StdIO(nil, &said, &said),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.run }))
	r.must(err)
	for _, statement := range file.Stmts {
		line := script[statement.Pos().Offset():statement.End().Offset()]
		if start, found := startOf(notRun, line); found {
			r.Logf("not run, since %s: %s", notRun[start], line)
			continue
		}
		if start, found := startOf(r.before, line); found {
			r.before[start]()
			delete(r.before, start)
		}
		fmt.Fprintln(&said, "$", line)
		if err := shell.Run(r.lasting(), statement); err != nil {
			r.Fatalf("%v:\n%s", err, &said)
		}
		if link := regexp.MustCompile(`Dashboard: http://([^/]+)`).FindStringSubmatch(said.String()); link != nil {
			r.dashboard = link[1]
		}
	}
	if said.Len() == 0 {
		r.Skip("no line of it can run here")
	}
	for start := range r.before {
		r.Errorf("no line starts with %q", start)
	}
}

// adapt changes a command as little as lets it end, and share a machine with other tests.
func (r *reader) adapt(args []string) []string {
	line := strings.Join(args, " ")
	switch {
	case strings.HasPrefix(line, "go run ./cmd/podium "):
		return append([]string{"podium"}, args[3:]...)
	case args[0] == "curl":
		for i := range args {
			args[i] = strings.Replace(args[i], "localhost:8765", r.dashboard, 1)
		}
		return append(args, "--fail-with-body")
	case strings.HasPrefix(line, "podium start") && !regexp.MustCompile(`--(daemon|dry-run|once|until-empty)`).MatchString(line):
		args = append(args, "--until-empty")
	}
	if strings.HasPrefix(line, "podium serve") || slices.Contains(args, "--port") {
		args = append(args, "--port=0")
	}
	return args
}

func (r *reader) run(ctx context.Context, args []string) error {
	if _, err := exec.LookPath(args[0]); err != nil && args[0] != "podium" {
		r.Skip(err)
	}
	args = r.adapt(slices.Clone(args))
	cmd, shell := r.command(args[0], args[1:]...), interp.HandlerCtx(ctx)
	start, found := startOf(untilStopped, strings.Join(args, " "))
	if !found {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = shell.Stdin, shell.Stdout, shell.Stderr
		return cmd.Run()
	}
	works, ended := &lineWatcher{pattern: untilStopped[start], found: make(chan []string, 1)}, make(chan struct{})
	cmd.Stdout, cmd.Stderr = works, works
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	r.must(cmd.Start())
	go func() { _ = cmd.Wait(); close(ended) }()
	r.Cleanup(func() { <-ended })
	select {
	case <-works.found:
		return nil
	case <-ended:
		return fmt.Errorf("it ended with %v, having said %q", cmd.ProcessState, works.text)
	}
}

// stopDaemon ends one that an example has left running.
func (r *reader) stopDaemon() {
	cmd := exec.Command(filepath.Join(binDir, "podium"), "stop") // The test's own context has ended by now.
	cmd.Dir, cmd.Env = r.repo, r.env
	_ = cmd.Run()
}
