package opencode

import (
	"fmt"
	"net/url"
	"strings"

	"podium/internal/agent"
)

// handle takes one event. Heartbeats and toasts are not progress, and fall through.
func (s *session) handle(e event) {
	switch p := e.Properties; e.Type {
	case "session.status":
		s.statusChanged(p.SessionID, p.Status)
	case "session.error":
		s.failed(p.SessionID, p.Error)
	case "message.updated":
		s.messageUpdated(p.SessionID, p.Info)
	case "message.part.updated":
		s.partUpdated(p.SessionID, p.Part)
	case "message.part.delta":
		s.report.Alive()
	case "todo.updated":
		s.todosUpdated(p)
	case "permission.asked":
		s.permissionAsked(p)
	case "question.asked":
		s.decline(p.SessionID, agent.QuestionText(p.Questions), nil)
		s.answer("/question/"+url.PathEscape(p.ID)+"/reject", nil)
	}
}

func (s *session) statusChanged(id string, now status) {
	t := s.turn
	if now.Type == "idle" {
		delete(s.busy, id)
		return
	}
	s.busy[id] = true
	if t != nil {
		t.sawWork(id == s.id)
	}
	switch {
	case t == nil || t.stopped:
		// A plugin, or a message that was slow to start, must not work with nobody watching.
		s.abort(id)
	case now.Type == "retry":
		s.report.Notice(fmt.Sprintf("retry %d of a model request: %s", now.Attempt, now.Message))
		if err := now.giveUp(); err != nil {
			s.stop(err)
		}
	}
}

func (s *session) failed(id string, failure *sessionError) {
	switch t := s.turn; {
	case failure == nil || failure.Name == abortedError:
	case t == nil || id != s.id || failure.Name == overflowError:
		// A sub-agent's failure goes to the agent that asked it, which may do without.
		s.report.Notice(failure.String())
	default:
		// Some failures come before the session was ever busy, and no idle follows.
		t.began = true
		s.stop(failure.failure())
	}
}

func (s *session) messageUpdated(id string, m message) {
	if m.Role == "assistant" {
		s.answers[id] = m
	}
	if t := s.turn; t != nil && id == s.id {
		t.sawMessage(m)
	}
}

func (s *session) partUpdated(id string, p part) {
	t, answer := s.turn, s.answers[id]
	s.report.Alive()
	switch {
	case p.Type == "step-finish" && s.isNews(p):
		s.report.Used(p.usage(), answer.String())
	case p.Type == "tool" && p.State.Status == "running":
		tool, input := p.call()
		s.report.StartTool(p.ID, tool, input)
	case p.Type == "tool" && p.State.Status != "pending":
		s.report.FinishTool(p.ID)
	case p.Type != "text" || id != s.id || t == nil:
	case p.Metadata.Mark != "":
		t.sawOwn(p.Metadata.Mark, p.MessageID)
	case p.MessageID == answer.ID && answer.Mode != "compaction" && p.Time.End != 0 && strings.TrimSpace(p.Text) != "" && s.isNews(p):
		t.result.Message = p.Text
		s.report.Said(p.Text)
	}
}

// isNews is true once for each part.
func (s *session) isNews(p part) bool {
	known := s.reported[p.ID]
	s.reported[p.ID] = true
	return !known
}

func (s *session) todosUpdated(p properties) {
	if p.SessionID != s.id {
		return
	}
	s.openTodos = 0
	for _, todo := range p.Todos {
		if todo.Status == "pending" || todo.Status == "in_progress" {
			s.openTodos++
		}
	}
}

// permissionAsked grants whatever Podium's sandbox still bounds. Without one,
// OpenCode's own rules are the boundary, except for the paths in a shell
// command: the shell is not confined by them anyway.
func (s *session) permissionAsked(p properties) {
	reply := "once"
	if byShell := p.Permission == "external_directory" && p.Metadata.Command != ""; !s.launch.Sandboxed && !byShell {
		reply = "reject"
		s.decline(p.SessionID, "", agent.Refused(p.Permission+" "+strings.Join(p.Patterns, " ")))
	}
	s.answer("/permission/"+url.PathEscape(p.ID)+"/reply", permissionReply{reply})
}

// answer replies to a request, for which OpenCode waits without a timeout.
func (s *session) answer(path string, body any) {
	t := s.turn
	s.post(path, body, func(err error) {
		// Rejecting one request withdraws the others of its session.
		if err != nil && t != nil && t == s.turn && t.declined == "" {
			s.stop(fmt.Errorf("answering the agent's request: %w", err))
		}
	})
}
