package agent

// MCPServer is one of a project's own, in the form of .mcp.json. It has a Command or a URL.
type MCPServer struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// MCPFile is a whole .mcp.json.
type MCPFile struct {
	Servers map[string]MCPServer `json:"mcpServers"`
}

// ServerTaker is a Kind that passes Launch.Servers on to its agent.
type ServerTaker interface{ TakesServers() }
