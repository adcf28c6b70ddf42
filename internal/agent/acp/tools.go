package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"podium/internal/agent"
)

// toolCall is what is known of one call. In a change, a zero field is one that stays as it was.
type toolCall struct {
	kind      sdk.ToolKind
	status    sdk.ToolCallStatus
	title     string
	input     json.RawMessage
	locations []sdk.ToolCallLocation
}

func changeOf(update sdk.ToolCallUpdate) (change toolCall) {
	change.kind, _ = update.Kind.Value()
	change.status, _ = update.Status.Value()
	change.title, _ = update.Title.Value()
	change.input, _ = update.RawInput.Value()
	change.locations, _ = update.Locations.Value()
	return change
}

func (c *toolCall) apply(change toolCall) {
	c.kind, c.status, c.title = cmp.Or(change.kind, c.kind), cmp.Or(change.status, c.status), cmp.Or(change.title, c.title)
	if change.input != nil {
		c.input = change.input
	}
	if change.locations != nil {
		c.locations = change.locations
	}
}

// describe names a call and sums up its input. The protocol has only a kind and a title for people.
func (c *toolCall) describe(tools []agent.Tool) (tool, input string) {
	switch c.kind {
	case sdk.ToolKindExecute:
		var known struct {
			Command string `json:"command"`
		}
		agent.Decode(c.input, &known)
		return agent.ToolShell, cmp.Or(known.Command, c.title)
	case sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove:
		if len(c.locations) > 0 {
			return agent.ToolFileChange, c.locations[0].Path
		}
		return agent.ToolFileChange, c.title
	default:
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(c.title, agent.ToolServer+"_"), "(")
	name = strings.TrimSpace(name)
	if slices.ContainsFunc(tools, func(tool agent.Tool) bool { return tool.Name == name }) {
		return name, cmp.Or(string(c.input), c.title)
	}
	return string(cmp.Or(c.kind, sdk.ToolKindOther)), c.title
}

func (s *session) toolChanged(t *turn, id sdk.ToolCallId, change toolCall) {
	call := t.calls[id]
	if call == nil {
		s.finishMessage(t)
		call, t.hasLastWord = &toolCall{}, false
		t.calls[id] = call
	}
	wasOver := call.isOver()
	// A call that is pending may not have its input yet.
	if call.apply(change); wasOver || call.status == "" || call.status == sdk.ToolCallStatusPending {
		return
	}
	tool, input := call.describe(s.launch.Tools)
	s.report.StartTool(string(id), tool, input)
	if call.isOver() {
		s.report.FinishTool(string(id))
		call.input = nil
	}
}

func (c *toolCall) isOver() bool {
	return c.status == sdk.ToolCallStatusCompleted || c.status == sdk.ToolCallStatusFailed
}

// decide answers a request for permission. Inside Podium's sandbox it is granted, since the
// sandbox still holds afterwards. A refusal ends the turn, which agents would call a success.
func (s *session) decide(params json.RawMessage) sdk.RequestPermissionOutcome {
	var request sdk.RequestPermissionRequest
	agent.Decode(params, &request)
	t := s.turn
	if t == nil || t.ending.Raised() {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	id, asked := request.ToolCall.ToolCallId, toolCall{}
	if known := t.calls[id]; known != nil {
		asked = *known
	}
	// The paths in a shell command are no reason to refuse it: the shell is not confined by them anyway.
	byShell := asked.kind == sdk.ToolKindExecute
	asked.apply(changeOf(request.ToolCall))
	if !s.launch.Sandboxed && !byShell && asked.kind != sdk.ToolKindExecute {
		if i := slices.IndexFunc(asked.locations, s.isOutside); i >= 0 {
			s.stop(t, agent.Refused(asked.locations[i].Path))
			return sdk.NewRequestPermissionOutcomeCancelled()
		}
	}
	for _, kind := range []sdk.PermissionOptionKind{sdk.PermissionOptionKindAllowOnce, sdk.PermissionOptionKindAllowAlways} {
		for _, option := range request.Options {
			if option.Kind == kind {
				// Some agents say no more of the call until it is over.
				change := toolCall{status: sdk.ToolCallStatusInProgress}
				if t.calls[id] == nil {
					change.kind, change.title, change.input, change.locations = asked.kind, asked.title, asked.input, asked.locations
				}
				s.toolChanged(t, id, change)
				return sdk.NewRequestPermissionOutcomeSelected(option.OptionId)
			}
		}
	}
	s.stop(t, errors.New("the agent asked for a permission and offered no way to grant it: "+asked.title))
	return sdk.NewRequestPermissionOutcomeCancelled()
}

func (s *session) isOutside(location sdk.ToolCallLocation) bool {
	path := location.Path
	if filepath.IsAbs(path) {
		path, _ = filepath.Rel(s.launch.Workspace, path) // "" is not local
	}
	return !filepath.IsLocal(path)
}
