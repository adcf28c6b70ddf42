package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"podium/internal/agent"
	"podium/internal/workflow"
)

// skillFolders are where a project keeps skills. Of two with one name, the later counts.
var skillFolders = []string{".codex/skills", ".claude/skills", ".agent/skills"}

// CopySkills gives an agent the project's skills, in a folder of its private home. It leaves out
// those that the agent's workspace has in a folder where agents look by themselves.
func (p *Project) CopySkills(wf *workflow.Workflow, workspace, home, folder string) error {
	if wf.Path == "" {
		return nil // Any folder, the person's home too, can be a project that has no workflow.
	}
	// Roots, so that no link leads out of the project, or out of the home.
	own, err := os.OpenRoot(p.Dir)
	if err != nil {
		return err
	}
	defer own.Close()
	for _, from := range skillFolders {
		skills, _ := fs.Glob(own.FS(), from+"/*/SKILL.md")
		for _, skill := range skills {
			if _, err := os.Lstat(filepath.Join(workspace, skill)); err == nil && from != ".agent/skills" {
				continue
			}
			skill = filepath.Dir(skill)
			if err := copySkill(own, skill, home, filepath.Join(folder, filepath.Base(skill))); err != nil {
				return fmt.Errorf("cannot give the agent the skill %s: %w", skill, err)
			}
		}
	}
	return nil
}

func copySkill(project *os.Root, from, homeDir, to string) error {
	// A link could make a "skill" of the project's top, with its .env.
	if actual, err := filepath.EvalSymlinks(filepath.Join(project.Name(), from)); err != nil || filepath.Base(filepath.Dir(actual)) != "skills" {
		return err
	}
	home, err := os.OpenRoot(homeDir)
	if err != nil {
		return err
	}
	defer home.Close()
	return fs.WalkDir(project.FS(), from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		name := to + strings.TrimPrefix(path, from)
		data, err := agent.ReadFile(project, path)
		if err == nil {
			err = agent.WriteFile(home, name, data)
		}
		if info, _ := entry.Info(); err == nil && info != nil && info.Mode()&0o100 != 0 {
			err = home.Chmod(name, 0o700)
		}
		return err
	})
}

// ServersFile lists the MCP servers of a standalone project. In a repository it is not Podium's.
const ServersFile = ".mcp.json"

// Servers reads that file, filling in ${NAME} and ${NAME:-default} from the variables that the agent gets.
func (p *Project) Servers(wf *workflow.Workflow, environ func() []string) (map[string]agent.MCPServer, error) {
	if !wf.Standalone || wf.Path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(filepath.Join(p.Dir, ServersFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file agent.MCPFile
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\ufeff")), &file); err != nil {
		return nil, fmt.Errorf("%s does not parse: %w", ServersFile, err)
	}
	env, variable := agent.Host{Environ: environ()}, regexp.MustCompile(`\$\{\w+(:-[^}]*)?\}`)
	expand := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(match string) string {
			name, usual, hasUsual := strings.Cut(match[2:len(match)-1], ":-")
			if value := env.Getenv(name); value != "" {
				return value
			} else if !hasUsual {
				err = fmt.Errorf("%s names ${%s}, which agents do not get; put it in .env or in agent.env (a tracker's token is never passed on)", ServersFile, name)
			}
			return usual
		})
	}
	for name, server := range file.Servers {
		if (server.Command == "") == (server.URL == "") || name == agent.ToolServer {
			return nil, fmt.Errorf("%s: the server %q needs a command or a url, and a name other than podium", ServersFile, name)
		}
		if server.Command, server.URL = expand(server.Command), expand(server.URL); server.URL != "" && server.Type == "" {
			server.Type = "http"
		}
		for i, arg := range server.Args {
			server.Args[i] = expand(arg)
		}
		for _, values := range []map[string]string{server.Env, server.Headers} {
			for key, value := range values {
				values[key] = expand(value)
				p.Redactor.LearnVariable(strings.NewReplacer("-", "_", "Authorization", "AUTH").Replace(key), strings.TrimPrefix(values[key], "Bearer "))
			}
		}
		file.Servers[name] = server
	}
	return file.Servers, err
}
