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
