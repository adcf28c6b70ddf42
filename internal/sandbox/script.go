package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"podium/internal/model"
)

// script is a shell string with the programs and script files that it runs.
type script struct {
	text string
	runs []word
	// simple says that it is one plain command.
	simple bool
}

// word is one of a script's words, as the shell would expand it.
type word struct {
	value      string
	start, end uint
	// isProgram is false for the file that an interpreter is given.
	isProgram bool
}

var (
	interpreters = []string{"sh", "bash", "dash", "zsh", "node", "python", "python3", "ruby", "perl", "deno", "bun", ".", "source"}
	wrappers     = []string{"exec", "env", "nice", "nohup"}
	builtins     = []string{"exit", "cd", "read", "set", "export", "eval", "trap", ":", ".", "source", "wait", "command", "ulimit", "umask"}
)

// parse finds nothing in a script that does not parse; the shell will say why.
func parse(text string) script {
	s := script{text: text}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return s
	}
	if len(file.Stmts) == 1 {
		call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
		s.simple = ok && len(call.Assigns) == 0
	}
	// An unset variable fails the expansion, so a word that depends on the run is skipped.
	config := &expand.Config{Env: expand.FuncEnviron(os.Getenv), NoUnset: true}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			s.addCall(config, call.Args)
		}
		return true
	})
	return s
}

func (s *script) addCall(config *expand.Config, args []*syntax.Word) {
	interpreted := false
	for _, arg := range args {
		fields, err := expand.Fields(config, arg)
		if err != nil || len(fields) == 0 {
			s.simple = false
			return
		}
		value := fields[0]
		switch {
		case value == "-c" || value == "-e" && interpreted && s.runs[len(s.runs)-1].value == "node" || value == "-m":
			return
		case strings.HasPrefix(value, "-"), !interpreted && (slices.Contains(wrappers, value) || strings.Contains(value, "=")):
			s.simple = s.simple && interpreted
			continue
		}
		s.runs = append(s.runs, word{value: value, start: arg.Pos().Offset(), end: arg.End().Offset(), isProgram: !interpreted})
		if interpreted || !slices.Contains(interpreters, filepath.Base(value)) {
			return
		}
		interpreted = true
	}
}

// direct returns the words of a script that needs no shell, or else nil.
// That is one of bare words, whose program is found in env as it is in Podium's own environment.
func direct(text string, env []string) []string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./= "
	args, variables := strings.Fields(text), expand.ListEnviron(env...)
	if len(args) == 0 || strings.Trim(text, bare) != "" || syntax.IsKeyword(args[0]) || slices.Contains(builtins, args[0]) || variables.Get("BASH_ENV").IsSet() {
		return nil
	}
	if program, err := exec.LookPath(args[0]); err != nil || !filepath.IsAbs(program) || !strings.HasPrefix(variables.Get("PATH").Str, os.Getenv("PATH")) {
		return nil
	}
	return args
}

// isFile reports whether a word is a path and not a name to find on PATH.
func (w word) isFile() bool { return !w.isProgram || strings.Contains(w.value, "/") }

func (s script) programs() []string {
	var names []string
	for _, w := range s.runs {
		if w.isProgram {
			names = append(names, w.value)
		}
	}
	return names
}

// FilesRunBy lists the script files that shell strings run, as they are written there.
func FilesRunBy(scripts ...string) []string {
	var files []string
	for _, text := range scripts {
		for _, w := range parse(text).runs {
			if w.isFile() {
				files = append(files, w.value)
			}
		}
	}
	return files
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// inProject returns the script with each relative file for which move is true
// replaced by the project's own, and the absolute files that it then runs.
func (s script) inProject(project string, move func(relative string) bool) (text string, files []string) {
	runs := slices.Clone(s.runs)
	slices.SortFunc(runs, func(a, b word) int { return int(b.start) - int(a.start) })
	text = s.text
	for _, w := range runs {
		switch {
		case !w.isFile():
		case filepath.IsAbs(w.value):
			files = append(files, w.value)
		case move(w.value):
			path := filepath.Join(project, w.value)
			if quoted, err := syntax.Quote(path, syntax.LangPOSIX); err == nil {
				text, files = text[:w.start]+quoted+text[w.end:], append(files, path)
			}
		}
	}
	return text, files
}

// RequireProgram refuses an agent's command whose program is plainly missing.
func RequireProgram(key, command string) error {
	s := parse(command)
	if !s.simple || len(s.runs) == 0 || slices.Contains(builtins, s.runs[0].value) {
		return nil
	}
	program := s.runs[0].value
	if s.runs[0].isFile() && !filepath.IsAbs(program) {
		return nil // Set-up or a hook may put it in the workspace.
	}
	if _, err := exec.LookPath(program); err != nil {
		return &model.Error{Code: model.CodeAgentMissing, Path: key, Message: "the agent's program " + strconv.Quote(program) +
			" was not found or is not executable; install it, put it on PATH, or change " + key}
	}
	return nil
}
