// Package workflow turns WORKFLOW.md into a plain struct and a prompt, and
// keeps them current while the file is edited.
package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"podium/internal/model"
)

// FileName is the workflow file that a project has by default.
const FileName = "WORKFLOW.md"

// The codes of this package's errors, as the Symphony specification names them.
const (
	CodeMissingFile    = "missing_workflow_file"
	CodeParse          = "workflow_parse_error"
	CodeNotAMap        = "workflow_front_matter_not_a_map"
	CodeValidation     = "workflow_validation_error"
	CodeTemplateParse  = "template_parse_error"
	CodeTemplateRender = "template_render_error"
)

// The codes of warnings.
const (
	CodeWarning       = "workflow_warning"
	CodeUnknownKey    = "workflow_unknown_key"
	CodeIgnoredKey    = "workflow_ignored_key"
	CodeDeprecatedKey = "workflow_deprecated_key"
	CodeUnsetVariable = "workflow_variable_unset"
	CodeStateLimit    = "state_concurrency_entry_ignored"
)

// Source says where a workflow comes from.
type Source struct {
	ProjectDir string
	// File must exist if it is given. Empty means WORKFLOW.md in ProjectDir, or
	// the defaults if there is none.
	File string
	// Text, unless it is empty, stands for the file, which is then not read and
	// need not exist. File still gives its name, and the folder of relative paths.
	Text string
	// Profile is the one that the person asked for, if any.
	Profile string
	// Environ holds the NAME=value pairs for $VAR, ~ and the search for an agent.
	Environ []string
	// Lenient makes an unset variable a warning. The workflow is then fit to look at, and not to run.
	Lenient bool

	// lasting is the translation's.
	lasting bool
	// Fixed keeps a Watcher to the workflow that it was first given.
	Fixed bool
}

// Load reads and validates a workflow. It starts no process, and its errors
// are *model.Error.
func Load(src Source) (*Workflow, error) {
	l, err := load(src)
	if err != nil {
		return nil, err
	}
	return l.workflow, nil
}

// loaded is a workflow with the steps that led to it.
type loaded struct {
	doc      document
	profiles profiles
	native   *translation
	workflow *Workflow
}

func load(src Source) (*loaded, error) {
	project, path, err := src.locate()
	if err != nil {
		return nil, err
	}
	file := fileName(filepath.Base(path))
	// Lstat, so that a link to nowhere is an error and not a project on defaults.
	_, err = os.Lstat(path)
	absent := src.File == "" && src.Text == "" && errors.Is(err, fs.ErrNotExist)

	l := new(loaded)
	if !absent {
		if l.doc, err = src.readDocument(file, path); err != nil {
			return nil, err
		}
	}
	r := &reader{file: file, dir: filepath.Dir(path), env: newEnvironment(src.Environ, project)}
	if src.Lenient {
		r.unset = map[string]bool{}
	}
	if err := l.read(r, src); err != nil {
		return nil, err
	}
	w := l.workflow
	w.text, w.framed, w.brokenHook = l.doc.text, l.doc.framed, l.native.brokenHook
	for _, warning := range r.warnings {
		w.Warnings = append(w.Warnings, warning.Message)
	}
	w.DotEnv = r.env.dotEnv
	w.Standalone = r.env.standalone
	if absent {
		w.Workspace.Setup, w.Checks = Detect(project)
	} else {
		w.Path = path
	}
	return l, nil
}

// read takes the document through its profile and its dialect to the workflow.
func (l *loaded) read(r *reader, src Source) error {
	written, err := l.doc.parse(r.file)
	if err != nil {
		return err
	}
	if l.doc.toml {
		written = withDBCLIProfiles(written)
	}
	l.profiles = r.readProfiles(written)
	profile, err := l.profiles.choose(r, src.Profile)
	if err != nil {
		return cmp.Or(r.err, err)
	}
	var dialect Dialect
	l.native, dialect = r.translate(l.doc, l.profiles.settings(profile), src.lasting)
	root := value{reader: r, node: l.native.tree}.section()
	w := readSettings(root)
	l.workflow, w.profile, w.dialect = w, profile, dialect

	var promptFault error
	if l.native.prompt != "" {
		if w.prompt, promptFault = compileTemplate(r.file, l.native.prompt, l.doc.bodyLine); promptFault == nil {
			promptFault = w.prompt.validate(w.Tracker.Hosted())
		}
	}
	// What shows the file to be some other tool's goes before the many faults that follow from that.
	switch {
	case model.HasCode(r.err, CodeTrackerKind):
		return r.err
	case model.HasCode(promptFault, CodeTemplateLanguage):
		return promptFault
	}
	return cmp.Or(l.doc.checkNoStraySettings(r.file, root.known), r.finish(), promptFault)
}

// Text is the whole file, as UTF-8 with LF endings, or "" for a project that has
// none. As Source.Text, with Profile as Source.Profile, it loads this workflow again.
func (w *Workflow) Text() string { return w.text }

// Profile names the profile in force.
func (w *Workflow) Profile() string { return w.profile }

// Dialect says which tool the file was written for.
func (w *Workflow) Dialect() Dialect { return w.dialect }

// Defaults is the workflow of a file with no settings, on a machine with no agent.
func Defaults() *Workflow {
	return readSettings(value{reader: &reader{}}.section())
}

// locate returns the absolute paths of the project and of its workflow file.
func (s Source) locate() (project, path string, err error) {
	path, err = filepath.Abs(cmp.Or(s.File, filepath.Join(s.ProjectDir, FileName)))
	if err == nil {
		project, err = filepath.Abs(cmp.Or(s.ProjectDir, filepath.Dir(path)))
	}
	if err != nil {
		return "", "", model.Errorf(CodeMissingFile, "cannot find the workflow file: %v", err)
	}
	return project, path, nil
}

func insideGitWorkTree(dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return false
		}
		dir = parent
	}
}

// fileName is the workflow file as messages name it.
type fileName string

// at prefixes a message with the file, and with the line and key if there are any.
func (f fileName) at(line int, key, message string) string {
	where := string(f)
	if line > 0 {
		where += fmt.Sprintf(":%d", line)
	}
	if key != "" {
		where += ": " + key
	}
	return where + ": " + message
}

func (f fileName) errorf(code string, line int, format string, args ...any) error {
	return &model.Error{Code: code, Message: f.at(line, "", fmt.Sprintf(format, args...))}
}

// shorten cuts text that a message quotes, between characters.
func shorten(text string) string {
	const limit = 80
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
