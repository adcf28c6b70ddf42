package setup

import (
	"embed"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/goccy/go-yaml"

	"podium/internal/sandbox"
	"podium/internal/workflow"
)

//go:embed templates
var templates embed.FS

// CloneHook fills a standalone project's workspaces, in the agent lifecycle.
const CloneHook = "hooks/after_create.sh"

// draft is all that the workflow file says.
type draft struct {
	Agent, Tracker string
	AgentLed       bool
	// Provider and Moves are keys with their values, in order.
	Provider, Moves  []pair
	Labels           []string
	Active, Terminal []string
	// Repository is the one key that names it, if that is not the project's own.
	Repository    *pair
	Clones        bool
	Delivery      workflow.DeliveryMode
	Setup, Checks []string
}

type pair struct{ Key, Value string }

func render(name string, data any) (string, error) {
	functions := template.FuncMap{"text": scalar, "list": flowList, "hook": func() string { return CloneHook }}
	// Other delimiters, because the prompt has Liquid's.
	parsed, err := template.New(filepath.Base(name)).Delims("<%", "%>").Funcs(functions).ParseFS(templates, "templates/"+name)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = parsed.Execute(&text, data)
	return text.String(), err
}

// scalar writes text as YAML, bare where that reads back the same.
func scalar(text string) string {
	var back []any
	if !strings.ContainsAny(text, "#'\"\n{}[],") && yaml.Unmarshal([]byte("["+text+"]"), &back) == nil && len(back) == 1 && back[0] == text {
		return text
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return strings.TrimSpace(quoted.String())
}

func flowList(items []string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = scalar(item)
	}
	return "[" + strings.Join(written, ", ") + "]"
}

// skillData is what the skills are written from.
type skillData struct {
	*workflow.Workflow
	// Tool is the tracker's own.
	Tool string
}

// companions plans the files that a workflow needs beside it: for the agent lifecycle the skills, and the clone hook if it names that.
func companions(dir string, wf *workflow.Workflow) (files []File, err error) {
	add := func(name, path string, data any, executable bool) {
		text, failed := render(name, data)
		if err == nil {
			err = failed
		}
		file := planFile(filepath.Join(dir, path), text, 0o644)
		if executable {
			file.mode = 0o755
		}
		files = append(files, file)
	}
	if slices.ContainsFunc(sandbox.FilesRunBy(wf.Hooks.AfterCreate), func(file string) bool { return filepath.Clean(file) == CloneHook }) {
		add("after_create.sh", CloneHook, nil, true)
	}
	if wf.Lifecycle == workflow.AgentLed {
		data := skillData{wf, map[string]string{workflow.GitHub: "github_api", workflow.GitHubProject: "github_graphql", workflow.Linear: "linear_graphql"}[wf.Tracker.Kind]}
		for _, skill := range []string{"commit", "push", "pull", "land", "status", "podium-workflow"} {
			add("skills/"+skill+".md", filepath.Join(skillFolder(wf.Agent.Kind), skill, "SKILL.md"), data, false)
		}
	}
	return files, err
}

// skillFolder is where the person's own sessions of that agent find skills too.
func skillFolder(kind string) string {
	if kind == "codex" || kind == "claude" {
		return "." + kind + "/skills"
	}
	return ".agent/skills"
}
