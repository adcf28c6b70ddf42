package codex

import (
	"github.com/pelletier/go-toml/v2"

	"podium/internal/agent"
)

// TakesServers implements agent.ServerTaker.
func (Kind) TakesServers() {}

// withServers adds the project's MCP servers to a config.toml.
func withServers(config []byte, servers map[string]agent.MCPServer) ([]byte, error) {
	if len(servers) == 0 {
		return config, nil
	}
	type server struct {
		Command string            `toml:"command,omitempty"`
		Args    []string          `toml:"args,omitempty"`
		Env     map[string]string `toml:"env,omitempty"`
		URL     string            `toml:"url,omitempty"`
		Headers map[string]string `toml:"http_headers,omitempty"`
		// Required has the thread wait for it, and fail without it. Otherwise the first turn may lack its tools.
		Required bool `toml:"required"`
	}
	listed := map[string]server{}
	for name, s := range servers {
		listed[name] = server{s.Command, s.Args, s.Env, s.URL, s.Headers, true}
	}
	more, err := toml.Marshal(map[string]map[string]server{"mcp_servers": listed})
	return append(config, more...), err
}
