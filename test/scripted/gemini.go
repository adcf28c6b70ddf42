package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// geminiAPI is Google's generateContent, as Gemini CLI uses it.
type geminiAPI struct{}

func (geminiAPI) parse(r *http.Request, body []byte) (Request, error) {
	var wire struct {
		Contents []struct {
			Role  string `json:"role"`
			Parts []struct {
				Text     string `json:"text"`
				Response *struct {
					Response json.RawMessage `json:"response"`
				} `json:"functionResponse"`
			} `json:"parts"`
		} `json:"contents"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	name, method, _ := strings.Cut(r.PathValue("call"), ":")
	if method != "streamGenerateContent" {
		return Request{}, fmt.Errorf("the scripted model has no %s", method)
	}
	request := Request{Model: name, Body: string(body)}
	for _, message := range wire.Contents {
		if message.Role == "model" {
			// Over ACP the size of the context is the only early sign of spending, so here it grows as a real one does.
			request.history += TokensPerRequest
			continue
		}
		for _, p := range message.Parts {
			if p.Response != nil {
				request.addResult(string(p.Response.Response))
			} else if !hasAnyPrefix(p.Text, "<session_context>") {
				request.addMessage(p.Text)
			}
		}
	}
	return request, nil
}

func (geminiAPI) answer(w http.ResponseWriter, request Request, reply Reply, _ int64) {
	call := func(name, arguments string) string {
		return `{"functionCall":{"name":` + encode(name) + `,"args":` + arguments + `}}`
	}
	part := `{"text":` + encode(reply.text) + `}`
	switch reply.action {
	case shell:
		part = call("run_shell_command", `{"command":`+encode(reply.text)+`}`)
	case callTool:
		part = call("mcp_podium_"+reply.text, string(reply.arguments))
	default:
	}
	cached := cacheReadTokens + request.history
	startStream(w)
	sendData(w, fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"thoughtsTokenCount":%d}}`,
		part, freshTokens+cacheWriteTokens+cached, cached, outputTokens-reasoningTokens, reasoningTokens))
}

func (geminiAPI) refuse(w http.ResponseWriter, reply Reply) {
	if reply.action == outOfQuota {
		sendJSON(w, http.StatusTooManyRequests, `{"error":{"code":429,"message":"scripted limit","status":"RESOURCE_EXHAUSTED","details":[`+
			`{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"GenerateRequestsPerDay"}]}]}}`)
		return
	}
	sendJSON(w, reply.status, fmt.Sprintf(`{"error":{"code":%d,"message":"scripted failure"}}`, reply.status))
}
