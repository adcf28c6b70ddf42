package codex

import (
	"cmp"
	"strings"

	"podium/internal/agent"
	"podium/internal/model"
)

func (s *session) handleNotification(method string, n notification) {
	n.ThreadID = cmp.Or(n.ThreadID, s.threadID)

	switch method {
	case "turn/started":
		s.turnStarted(n.ThreadID, n.Turn.ID)
		s.report.Alive()
	case "turn/completed", "turn/failed", "turn/cancelled": // the last two are from older servers
		s.turnEnded(method, n)
	case "item/started":
		s.itemStarted(n)
	case "item/completed":
		s.itemCompleted(n)
	case "rawResponse/completed":
		s.report.Used(s.thread(n.ThreadID).usage.meter.Request(n.Usage.usage()), s.model)
	case "thread/tokenUsage/updated":
		s.totalUpdated(n)
	case "account/rateLimits/updated":
		s.limitsUpdated(n.RateLimits.Primary, n.RateLimits.Secondary)
	case "model/rerouted":
		if n.ThreadID == s.threadID {
			s.model = cmp.Or(n.ToModel, s.model)
		}
	case "error":
		s.errorReported(n)
	case "warning", "configWarning", "deprecationNotice":
		s.warn(cmp.Or(n.Message, n.Summary))
	default:
		if strings.HasPrefix(method, "item/") || strings.HasPrefix(method, "turn/") {
			s.report.Alive()
		}
	}
}

func (s *session) itemStarted(n notification) {
	if s.turn != nil {
		s.turn.loginFailures = 0
	}
	if n.Item.Type == "commandExecution" {
		s.thread(n.ThreadID).commands[n.Item.ID] = true
		if s.halted {
			s.killCommands(n.ThreadID)
		}
	}
	if tool, input := n.Item.toolCall(); tool != "" && s.turn != nil {
		s.report.StartTool(n.ThreadID+n.Item.ID, tool, input)
	} else {
		s.report.Alive()
	}
}

func (s *session) itemCompleted(n notification) {
	delete(s.thread(n.ThreadID).commands, n.Item.ID)
	s.report.FinishTool(n.ThreadID + n.Item.ID)
	s.report.Alive()
	if s.turn == nil || n.ThreadID != s.threadID {
		return
	}
	switch n.Item.Type {
	case "userMessage":
		for _, part := range n.Item.Content {
			s.forgetSteer(part.Text)
		}
	case "agentMessage":
		s.report.Said(n.Item.Text)
		s.turn.result.Message = cmp.Or(n.Item.Text, s.turn.result.Message)
		if len(n.Item.Questions) > 0 {
			s.ask(n.Item.questions())
		}
	}
}

// toolCall gives no tool for an item that is not a call.
func (i item) toolCall() (tool, input string) {
	switch i.Type {
	case "commandExecution":
		return agent.ToolShell, i.Command
	case "fileChange":
		paths := make([]string, len(i.Changes))
		for n, change := range i.Changes {
			paths[n] = change.Path
		}
		return agent.ToolFileChange, strings.Join(paths, " ")
	case "dynamicToolCall", "mcpToolCall":
		return cmp.Or(i.Tool, i.Type), string(i.Arguments)
	case "collabAgentToolCall":
		return cmp.Or(i.Tool, i.Type), i.Prompt
	case "webSearch", "sleep", "imageGeneration":
		return i.Type, i.Query
	default:
		return "", ""
	}
}

func (i item) questions() []agent.Question {
	questions := make([]agent.Question, len(i.Questions))
	for n, q := range i.Questions {
		questions[n].Question = q.Title
		for _, label := range q.Options {
			questions[n].Options = append(questions[n].Options, agent.Option{Label: label})
		}
	}
	return questions
}

func (s *session) limitsUpdated(windows ...*window) {
	if cmp.Or(windows...) == nil {
		return
	}
	s.quota = model.Quota{}
	for _, w := range windows {
		if w != nil {
			s.quota = agent.Fuller(s.quota, agent.Window(w.UsedPercent/100, w.ResetsAt))
		}
	}
	s.launch.Emit(agent.Event{Kind: agent.QuotaSeen, Quota: s.quota})
}

func (s *session) errorReported(n notification) {
	if n.Error == nil {
		return
	}
	t := s.turn
	if t == nil || n.ThreadID != s.threadID {
		s.report.Notice(n.Error.String())
		return
	}
	if !n.WillRetry {
		t.lastError = n.Error
		return
	}
	s.report.Notice(n.Error.String())
	switch {
	case n.Error.cause() == model.CauseLogin:
		if t.loginFailures++; t.loginFailures >= agent.LoginRetries {
			s.stop(&model.Fault{Cause: model.CauseLogin, Message: cmp.Or(n.Error.Details, n.Error.Message)})
		}
	case strings.Contains(n.Error.Message, "waiting for network"):
		// Our settings turn this endless wait off, but a repository's own can turn it back on.
		s.stop(&model.Fault{Cause: model.CauseOutage, Message: n.Error.String()})
	}
}

// warn passes on each warning once: Codex repeats some on every turn.
func (s *session) warn(text string) {
	irrelevant := podiumConfines(s.launch) && strings.Contains(text, "bubblewrap")
	if text != "" && !irrelevant && !s.warned[text] {
		s.warned[text] = true
		s.report.Notice(text)
	}
}
