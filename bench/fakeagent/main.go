// Command fakeagent stands in for `codex app-server` in the benchmarks. It does
// as little as an agent can, so that what is measured is the orchestrator.
//
// A turn whose prompt says "Create NAME" writes the file NAME in the working
// folder. The file holds the moment at which the turn arrived, in Unix
// nanoseconds, which lets the harness time it with no hole in any sandbox.
//
// After the name, "say N" makes the turn N messages longer, "wait N" makes it take
// N milliseconds, "hold" keeps it from ending, and "tick" does that and reports more tokens every second.
// A duration as the last argument delays its handshake.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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

	threadStarted = `{"method":"thread/started","params":` + thread + "}\n"
	turnStarted   = `{"method":"turn/started","params":` + turn + "}\n"
	message       = `{"method":"item/completed","params":{"threadId":"thread","turnId":"turn","item":{"id":"item","type":"agentMessage","text":"Created the file."}}}` + "\n"
	turnCompleted = `{"method":"turn/completed","params":{"threadId":"thread","turn":{"id":"turn","status":"completed"}}}` + "\n"
)

// usageAfter reports so many model requests.
func usageAfter(requests int) string {
	tokens := func(n int) string {
		return fmt.Sprintf(`{"inputTokens":%d,"cachedInputTokens":0,"outputTokens":%d,"totalTokens":%d}`, 100*n, 10*n, 110*n)
	}
	return `{"method":"thread/tokenUsage/updated","params":{"threadId":"thread","turnId":"turn","tokenUsage":{"total":` + tokens(requests) + `,"last":` + tokens(1) + "}}}\n"
}

func main() {
	if handshake, err := time.ParseDuration(os.Args[len(os.Args)-1]); err == nil {
		time.Sleep(handshake)
	}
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
		result, notifications, err := answer(r, arrived, out)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(out, `{"id":`+string(r.ID)+`,"result":`+result+"}\n"+notifications); err != nil {
			return err
		}
	}
	return lines.Err()
}

func answer(r request, arrived time.Time, out io.Writer) (result, notifications string, err error) {
	switch r.Method {
	case "account/read":
		return `{"account":{"type":"apiKey"}}`, "", nil
	case "thread/start", "thread/resume":
		return thread, threadStarted, nil
	case "turn/start":
		notifications, err = takeTurn(r, arrived, out)
		return turn, notifications, err
	default:
		return "{}", "", nil
	}
}

func takeTurn(r request, arrived time.Time, out io.Writer) (notifications string, err error) {
	var words []string
	for _, input := range r.Params.Input {
		_, rest, _ := strings.Cut(input.Text, "Create ")
		words = append(words, strings.Fields(rest)...)
	}
	if len(words) == 0 {
		return "", errors.New(`the prompt does not say "Create NAME"`)
	}
	words = append(words, "", "")
	notifications = turnStarted + message + usageAfter(1)
	switch words[1] {
	case "tick":
		go tick(out)
	case "hold":
	case "wait":
		millis, _ := strconv.Atoi(words[2])
		time.AfterFunc(time.Duration(millis)*time.Millisecond, func() { _, _ = io.WriteString(out, turnCompleted) })
	case "say":
		count, _ := strconv.Atoi(words[2])
		notifications += strings.Repeat(message, count) + turnCompleted
	default:
		notifications += turnCompleted
	}
	return notifications, os.WriteFile(words[0], strconv.AppendInt(nil, arrived.UnixNano(), 10), 0o644)
}

func tick(out io.Writer) {
	requests := 1
	for range time.Tick(time.Second) {
		requests++
		_, _ = io.WriteString(out, usageAfter(requests))
	}
}
