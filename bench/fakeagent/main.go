// Command fakeagent stands in for `codex app-server` in the benchmarks. It does
// as little as an agent can, so that what is measured is the orchestrator.
//
// A turn whose prompt says "Create NAME" writes the file NAME in the working
// folder. The file holds the moment at which the turn arrived, in Unix
// nanoseconds, which lets the harness time it with no hole in any sandbox.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Input []struct {
			Text string `json:"text"`
		} `json:"input"`
	} `json:"params"`
}

const (
	thread = `{"thread":{"id":"thread"},"model":"fake"}`
	turn   = `{"threadId":"thread","turn":{"id":"turn","status":"inProgress"}}`
	tokens = `{"inputTokens":100,"cachedInputTokens":0,"outputTokens":10,"totalTokens":110}`

	threadStarted = `{"method":"thread/started","params":` + thread + "}\n"
	wholeTurn     = `{"method":"turn/started","params":` + turn + `}
{"method":"item/completed","params":{"threadId":"thread","turnId":"turn","item":{"id":"item","type":"agentMessage","text":"Created the file."}}}
{"method":"thread/tokenUsage/updated","params":{"threadId":"thread","turnId":"turn","tokenUsage":{"total":` + tokens + `,"last":` + tokens + `}}}
{"method":"turn/completed","params":{"threadId":"thread","turn":{"id":"turn","status":"completed"}}}
`
)

func main() {
	if err := serve(os.Stdin, os.Stdout); err != nil {
		_, _ = os.Stderr.WriteString("fakeagent: " + err.Error() + "\n")
		os.Exit(1)
	}
}

// serve answers requests until its input is closed.
func serve(in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		arrived := time.Now()
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var r request
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			return err
		}
		if r.ID == nil {
			continue
		}
		result, notifications, err := answer(r, arrived)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(out, `{"id":`+string(r.ID)+`,"result":`+result+"}\n"+notifications); err != nil {
			return err
		}
	}
	return lines.Err()
}

func answer(r request, arrived time.Time) (result, notifications string, err error) {
	switch r.Method {
	case "account/read":
		return `{"account":{"type":"apiKey"}}`, "", nil
	case "thread/start", "thread/resume":
		return thread, threadStarted, nil
	case "turn/start":
		return turn, wholeTurn, createFile(r, arrived)
	default:
		return "{}", "", nil
	}
}

func createFile(r request, arrived time.Time) error {
	for _, input := range r.Params.Input {
		_, rest, _ := strings.Cut(input.Text, "Create ")
		if words := strings.Fields(rest); len(words) > 0 {
			return os.WriteFile(words[0], strconv.AppendInt(nil, arrived.UnixNano(), 10), 0o644)
		}
	}
	return errors.New(`the prompt does not say "Create NAME"`)
}
