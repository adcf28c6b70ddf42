package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
)

// responsesAPI is OpenAI's Responses API, as Codex uses it.
type responsesAPI struct{}

func (responsesAPI) parse(r *http.Request, body []byte) (Request, error) {
	var wire struct {
		Model string `json:"model"`
		Input []struct {
			Type    string  `json:"type"`
			Role    string  `json:"role"`
			Content content `json:"content"`
			Output  content `json:"output"`
		} `json:"input"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	request := Request{Conversation: r.Header.Get("Thread-Id"), Model: wire.Model, Body: string(body)}
	for _, item := range wire.Input {
		switch {
		case item.Type == "function_call_output":
			request.addResult(item.Output.String())
		case item.Role == "user":
			text := item.Content.String()
			if !hasAnyPrefix(text, "<environment_context>", "# AGENTS.md", "<turn_aborted>", "<subagent_notification>") {
				request.addMessage(text)
			}
		}
	}
	return request, nil
}

func (responsesAPI) answer(w http.ResponseWriter, _ Request, reply Reply, id int64) {
	reportQuota(w, reply)
	const input = freshTokens + cacheWriteTokens + cacheReadTokens
	startStream(w)
	sendEvent(w, "response.output_item.done", `"item":`+responseItem(reply, id))
	sendEvent(w, "response.completed", fmt.Sprintf(
		`"response":{"id":"resp_%d","usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		id, input, cacheReadTokens, cacheWriteTokens, outputTokens, input+outputTokens))
}

func responseItem(reply Reply, id int64) string {
	call := func(name, arguments string) string {
		return fmt.Sprintf(`{"type":"function_call","call_id":"call_%d",%s,"arguments":%s}`, id, name, encode(arguments))
	}
	text := encode(reply.text)
	switch reply.action {
	case shell:
		// The longest wait that Codex allows, so that a slow machine does not turn a command into a background one.
		return call(`"name":"exec_command"`, `{"yield_time_ms":30000,"cmd":`+text+`}`)
	case callTool:
		return call(`"name":`+text, string(reply.arguments))
	case ask:
		return call(`"name":"request_user_input"`, `{"questions":[{"id":"q",`+questionFields(reply)+`}]}`)
	case delegate:
		return call(`"namespace":"multi_agent_v1","name":"spawn_agent"`, `{"message":`+text+`}`)
	default:
		return fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%d","content":[{"type":"output_text","text":%s}]}`, id, text)
	}
}

// questionFields are those that both agents' question tools share.
func questionFields(reply Reply) string {
	return `"header":"Question","question":` + encode(reply.text) +
		`,"options":[{"label":"yes","description":"Do it"},{"label":"no","description":"Leave it"}]`
}

func (responsesAPI) refuse(w http.ResponseWriter, reply Reply) {
	if reply.action == fail {
		sendJSON(w, reply.status, `{"error":{"message":"scripted failure"}}`)
		return
	}
	reset := strconv.FormatInt(reply.resetsAt.Unix(), 10)
	reportQuota(w, reply.WithQuota(1, reply.resetsAt))
	sendJSON(w, http.StatusTooManyRequests, `{"error":{"type":"usage_limit_reached","message":"scripted limit","resets_at":`+reset+`}}`)
}

func reportQuota(w http.ResponseWriter, reply Reply) {
	if reply.quotaUsed > 0 {
		w.Header().Set("X-Codex-Primary-Used-Percent", fmt.Sprintf("%.0f", 100*reply.quotaUsed))
		w.Header().Set("X-Codex-Primary-Window-Minutes", "300")
		w.Header().Set("X-Codex-Primary-Reset-At", strconv.FormatInt(reply.resetsAt.Unix(), 10))
	}
}
