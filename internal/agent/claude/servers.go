package claude

import (
	"encoding/json"
	"os"
	"path/filepath"

	"podium/internal/agent"
)

// TakesServers implements agent.ServerTaker.
func (Kind) TakesServers() {}

// serverFlags give Claude Code the project's MCP servers by way of a file: they may hold secrets, which a command line shows to all.
func serverFlags(launch agent.Launch) ([]string, error) {
	if len(launch.Servers) == 0 {
		return nil, nil
	}
	home, err := os.OpenRoot(launch.Home)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	name := filepath.Join(profile.Folder, "project-servers.json")
	text, err := json.Marshal(agent.MCPFile{Servers: launch.Servers})
	if err != nil {
		return nil, err
	}
	flags := []string{"--mcp-config", filepath.Join(launch.Home, name)}
	for server := range launch.Servers {
		flags = append(flags, "--allowedTools", "mcp__"+server)
	}
	return flags, agent.WriteFile(home, name, text)
}
