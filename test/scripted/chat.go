package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// chatAPI is OpenAI's Chat Completions API, as OpenCode uses it.
type chatAPI struct{}

func (chatAPI) parse(r *http.Request, body []byte) (Request, error) {
	var wire struct {
		Model    string `json:"model"`
		Messages []struct {
			Role    string  `json:"role"`
			Content content `json:"content"`
		} `json:"messages"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	request := Request{Conversation: r.Header.Get("X-Session-Affinity"), Model: wire.Model, Body: string(body)}
	for _, message := range wire.Messages {
		switch text := message.Content.String(); message.Role {
		case "tool":
			request.addResult(text)
		case "user":
			// oh-my-opencode signs its messages, and adds one to each request of a continuation.
			if text, _, _ = strings.Cut(text, "\n<!-- OMO_INTERNAL"); !hasAnyPrefix(text, "[internal] Continue") {
				request.addMessage(text)
			}
		}
	}
	return request, nil
}

func (chatAPI) answer(w http.ResponseWriter, request Request, reply Reply, id int64) {
	delta, finish := `"content":`+encode(reply.text), "stop"
	if name, arguments := functionCall(request, reply); name != "" {
		finish = "tool_calls"
		delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%s,"arguments":%s}}]`, id, encode(name), encode(arguments))
	}
	const input = freshTokens + cacheWriteTokens + cacheReadTokens
	startStream(w)
	sendData(w, `{"choices":[{"index":0,"delta":{"role":"assistant",`+delta+`}}]}`)
	sendData(w, fmt.Sprintf(`{"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens_details":{"reasoning_tokens":%d}}}`,
		finish, input, outputTokens, cacheReadTokens, reasoningTokens))
	sendData(w, "[DONE]")
}

// functionCall gives no name for a reply that is text.
func functionCall(request Request, reply Reply) (name, arguments string) {
	switch reply.action {
	case shell:
		return "bash", `{"description":"Scripted command","command":` + encode(reply.text) + `}`
	case callTool:
		return "podium_" + reply.text, string(reply.arguments)
	case callOwnTool:
		return reply.text, string(reply.arguments)
	case ask:
		return "question", `{"questions":[{` + questionFields(reply) + `}]}`
	case delegate:
		task := `{"description":"Delegated task","prompt":` + encode(reply.text)
		// oh-my-opencode replaces the tool with its own.
		if strings.Contains(request.Body, `"load_skills"`) {
			return "task", task + `,"category":"quick","load_skills":[],"run_in_background":false}`
		}
		return "task", task + `,"subagent_type":"general"}`
	default:
		return "", ""
	}
}

func (chatAPI) refuse(w http.ResponseWriter, reply Reply) {
	if reply.action == fail {
		// OpenCode has no setting for its retries, but obeys this.
		w.Header().Set("Retry-After-Ms", "1")
		sendJSON(w, reply.status, `{"error":{"message":"scripted failure: `+http.StatusText(reply.status)+`"}}`)
		return
	}
	w.Header().Set("Retry-After", reply.resetsAt.UTC().Format(http.TimeFormat))
	sendJSON(w, http.StatusTooManyRequests, `{"error":{"message":"scripted usage limit"}}`)
}
