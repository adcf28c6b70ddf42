package scripted

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// messagesAPI is Anthropic's Messages API, as Claude Code uses it.
type messagesAPI struct{}

func (messagesAPI) parse(r *http.Request, body []byte) (Request, error) {
	var wire struct {
		Model    string `json:"model"`
		Stream   bool   `json:"stream"`
		Messages []struct {
			Role    string  `json:"role"`
			Content content `json:"content"`
		} `json:"messages"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	request := Request{
		Conversation: r.Header.Get("X-Claude-Code-Session-Id"), Model: wire.Model, Body: string(body), whole: !wire.Stream,
	}
	for _, message := range wire.Messages {
		if message.Role == "assistant" {
			continue
		}
		for _, p := range message.Content {
			text := p.Text
			if p.Type == "tool_result" {
				text = p.Content.String()
				request.addResult(text)
			}
			if steer, ok := steeredMessage(text); ok {
				request.addMessage(steer)
			} else if p.Type == "text" && message.Role == "user" && !hasAnyPrefix(text, "<system-reminder>", "[Request interrupted") {
				request.addMessage(strings.TrimSuffix(text, "\n"))
			}
		}
	}
	return request, nil
}

// steeredMessage unwraps a message that arrived during a tool call.
func steeredMessage(text string) (string, bool) {
	_, rest, ok := strings.Cut(text, "The user sent a new message while you were working:\n")
	message, _, _ := strings.Cut(rest, "\n\n")
	return message, ok
}

func (messagesAPI) answer(w http.ResponseWriter, request Request, reply Reply, id int64) {
	head := fmt.Sprintf(`"id":"msg_%d","type":"message","role":"assistant","model":%s`, id, encode(request.Model))
	input := fmt.Sprintf(`"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d`,
		freshTokens, cacheWriteTokens, cacheReadTokens)

	stop := "end_turn"
	block := `{"type":"text","text":` + encode(reply.text) + `}`
	opening, delta := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+encode(reply.text)+`}`
	if name, arguments := toolUse(reply); name != "" {
		call := fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%s,"input":`, id, encode(name))
		stop, block = "tool_use", call+arguments+`}`
		opening, delta = call+`{}}`, `{"type":"input_json_delta","partial_json":`+encode(arguments)+`}`
	}

	if request.whole {
		sendJSON(w, http.StatusOK, fmt.Sprintf(`{%s,"content":[%s],"stop_reason":%q,"usage":{%s,"output_tokens":%d}}`,
			head, block, stop, input, outputTokens))
		return
	}
	startStream(w)
	sendEvent(w, "message_start", `"message":{`+head+`,"content":[],"usage":{`+input+`,"output_tokens":1}}`)
	sendEvent(w, "content_block_start", `"index":0,"content_block":`+opening)
	sendEvent(w, "content_block_delta", `"index":0,"delta":`+delta)
	sendEvent(w, "content_block_stop", `"index":0`)
	sendEvent(w, "message_delta", fmt.Sprintf(`"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, outputTokens))
	sendEvent(w, "message_stop", "")
}

// toolUse gives no name for a reply that is text.
func toolUse(reply Reply) (name, arguments string) {
	switch reply.action {
	case shell:
		return "Bash", `{"command":` + encode(reply.text) + `}`
	case callTool:
		return "mcp__podium__" + reply.text, string(reply.arguments)
	case ask:
		return "AskUserQuestion", `{"questions":[{"multiSelect":false,` + questionFields(reply) + `}]}`
	case delegate:
		return "Agent", `{"description":"Delegated task","subagent_type":"general-purpose","prompt":` + encode(reply.text) + `}`
	default:
		return "", ""
	}
}

func (messagesAPI) refuse(w http.ResponseWriter, reply Reply) {
	if reply.action == fail {
		sendJSON(w, reply.status, `{"type":"error","error":{"type":"api_error","message":"scripted failure"}}`)
		return
	}
	w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(time.Until(reply.resetsAt).Seconds()))))
	w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
	w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
	w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(reply.resetsAt.Unix(), 10))
	sendJSON(w, http.StatusTooManyRequests, `{"type":"error","error":{"type":"rate_limit_error","message":"scripted limit"}}`)
}
