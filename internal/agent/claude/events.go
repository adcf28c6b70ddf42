package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"podium/internal/agent"
)

func (s *session) handleAssistant(line *incoming) {
	t := s.turn
	if t == nil {
		return
	}
	if line.Error != "" {
		// The agent's own report of a failure, dressed as a message. The result repeats it.
		if line.Parent == "" {
			t.failure = line.Error
		}
		return
	}
	t.failure, t.retryWait = "", 0
	s.report.Alive()
	for _, b := range line.Message.Content {
		switch {
		case b.Type == "tool_use":
			tool, input := b.toolCall()
			s.report.StartTool(b.ID, tool, input)
		case b.Type == "text" && line.Parent == "":
			s.report.Said(b.Text)
			t.result.Message = b.Text
		}
	}
	if line.Parent != "" {
		s.askForTotals()
	}
}

func (b block) toolCall() (tool, input string) {
	var known toolInput
	agent.Decode(b.Input, &known)
	switch b.Name {
	case "Bash":
		return agent.ToolShell, known.Command
	case "Edit", "Write", "NotebookEdit":
		return agent.ToolFileChange, cmp.Or(known.FilePath, known.NotebookPath)
	default:
		return strings.TrimPrefix(b.Name, hostTools+"__"), cmp.Or(known.FilePath, string(b.Input))
	}
}

func (s *session) handleToolResults(line *incoming) {
	for _, b := range line.Message.Content {
		if b.Type == "tool_result" {
			s.report.FinishTool(b.ToolUseID)
			// By now the request that called the tool is in the totals, streamed or not.
			s.askForTotals()
		}
	}
}

func (s *session) handleSystem(line *incoming) {
	switch line.Subtype {
	case "api_retry":
		s.handleRetry(line)
	case "init", "thinking_tokens", "task_progress", "compact_boundary":
		s.report.Alive()
	}
}

// handleRequest replies to every request: Claude Code waits without a timeout.
func (s *session) handleRequest(line *incoming) {
	response := controlResponse{Subtype: "success", RequestID: line.RequestID}
	switch line.Request.Subtype {
	case "can_use_tool":
		response.Response = s.permit(line.Request.ToolName, line.Request.Input)
	case "elicitation":
		response.Response = json.RawMessage(`{"action":"decline"}`)
	default:
		s.report.Notice("refused a request that Podium does not know: " + line.Request.Subtype)
		response.Subtype, response.Error = "error", "request not supported"
	}
	s.conn.Send(responseLine{Type: "control_response", Response: response})
}

// permit decides on a tool call that the flags did not already allow.
func (s *session) permit(tool string, input json.RawMessage) permission {
	switch {
	case tool == "AskUserQuestion":
		var asked toolInput
		agent.Decode(input, &asked)
		if s.turn != nil {
			s.turn.result.Question = agent.QuestionText(asked.Questions)
		}
		return permission{Behavior: "deny", Message: "The answer will come as the next message.", Interrupt: true}
	case s.launch.Sandboxed:
		return permission{Behavior: "allow", UpdatedInput: input}
	default:
		s.report.Notice("declined the agent's request to use " + tool + ": there is no sandbox to confine it")
		return permission{Behavior: "deny", Message: "Nobody is there to approve this. Stay inside the workspace."}
	}
}
