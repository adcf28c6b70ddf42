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

// ToolServer is the name under which an agent knows the MCP server of Podium's own tools.
const ToolServer = "podium"

// MCPEndpoint is a streamable-HTTP MCP server on loopback.
type MCPEndpoint struct {
	URL string
	// TokenEnv names the variable, already in the run's environment, that holds
	// the bearer token. The token itself must stay out of command lines.
	TokenEnv string
	// Token is for a protocol that takes it in a message.
	Token string
}
