package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"podium/internal/agent"
)

var noAnswers = json.RawMessage(`{"answers":{}}`)

// handleRequest replies to every request, each in its own shape: Codex waits without a timeout.
func (s *session) handleRequest(line []byte) {
	var message agent.RPCMessage[serverRequest]
	agent.Decode(line, &message)
	request := message.Params
	reply := func(result any) { s.rpc.Reply(message.ID, result) }

	switch message.Method {
	case "item/commandExecution/requestApproval", "item/fileChange/requestApproval":
		reply(s.approval(`{"decision":"accept"}`, `{"decision":"decline"}`))
	case "execCommandApproval", "applyPatchApproval":
		reply(s.approval(`{"decision":"approved"}`, `{"decision":{"denied":{"rejection":"Nobody is there to approve this."}}}`))
	case "item/permissions/requestApproval":
		asked := "{}"
		if len(request.Permissions) > 0 {
			asked = string(request.Permissions)
		}
		reply(permissionsResult{Permissions: s.approval(asked, "{}")})
	case "mcpServer/elicitation/request":
		reply(json.RawMessage(`{"action":"decline"}`))
	case "item/tool/requestUserInput":
		s.ask(request.Questions)
		if t := s.turn; t != nil && t.stopped && !t.completed {
			t.questions = append(t.questions, message.ID)
		} else {
			reply(noAnswers)
		}
	case "item/tool/call":
		// A tool may be slow, and the output must go on being read meanwhile.
		go func() { reply(callTool(s.conn.Context(), s.launch.Tools, request)) }()
	default:
		s.warn("refused a request that Podium does not know: " + message.Method)
		s.rpc.Refuse(message.ID)
	}
}

// approval grants a request only where Podium's sandbox still holds afterwards.
// Otherwise Codex's own is the boundary, and approving would lift it.
func (s *session) approval(granted, declined string) json.RawMessage {
	if podiumConfines(s.launch) {
		return json.RawMessage(granted)
	}
	s.report.Notice("declined the agent's request for approval: it would act outside its sandbox")
	return json.RawMessage(declined)
}

func callTool(ctx context.Context, tools []agent.Tool, request serverRequest) toolResult {
	text, err := "", fmt.Errorf("there is no tool named %q", request.Tool)
	if i := slices.IndexFunc(tools, func(tool agent.Tool) bool { return tool.Name == request.Tool }); i >= 0 {
		text, err = tools[i].Call(ctx, request.Arguments)
	}
	if err != nil {
		text = err.Error()
	}
	return toolResult{Success: err == nil, ContentItems: []textPart{{Type: "inputText", Text: text}}}
}
