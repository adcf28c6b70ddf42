package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// RPC is Podium's side of JSON-RPC on a Conn. Unlike a library's client, it gives a reply to its handler on the
// connection's goroutine, so that the handler sees every line before it and none after.
type RPC struct {
	Conn *Conn
	// Version goes into each message, unless it is empty.
	Version string
	// Lock is the session's. Call takes it; it must be held for Request and HandleReply.
	Lock sync.Locker

	lastID  int
	awaited map[string]func(result json.RawMessage, err error)
}

// RPCMessage is a request, a notification or a reply. The agent numbers its requests
// apart from ours, so only the method tells one from a reply.
type RPCMessage[Params any] struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params Params          `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *RPCError       `json:"error"`
}

// IsReply reports whether it answers a request of ours.
func (m *RPCMessage[Params]) IsReply() bool { return m.Method == "" }

// IsRequest reports whether the agent waits for an answer to it.
func (m *RPCMessage[Params]) IsRequest() bool {
	return !m.IsReply() && len(m.ID) > 0 && string(m.ID) != "null"
}

// RPCError is a refusal.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *RPCError) Error() string {
	// The message is often only "Internal error".
	var data struct {
		Details string `json:"details"`
		Message string `json:"message"`
	}
	Decode(e.Data, &data)
	text := e.Message
	for _, more := range []string{data.Details, data.Message} {
		if !strings.Contains(text, more) {
			text += ": " + more
		}
	}
	return text
}

type outgoing struct {
	Version string          `json:"jsonrpc,omitempty"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *RPCError       `json:"error,omitempty"`
}

// Notify sends a message that has no reply.
func (r *RPC) Notify(method string, params any) {
	r.Conn.Send(outgoing{Version: r.Version, Method: method, Params: params})
}

// Reply answers one of the agent's requests.
func (r *RPC) Reply(id json.RawMessage, result any) {
	r.Conn.Send(outgoing{Version: r.Version, ID: id, Result: result})
}

// Refuse answers a request whose method Podium does not offer.
func (r *RPC) Refuse(id json.RawMessage) {
	const methodNotFound = -32601
	r.Conn.Send(outgoing{Version: r.Version, ID: id, Error: &RPCError{Code: methodNotFound, Message: "method not supported"}})
}

// Request sends a request whose reply goes to handle, which may be nil.
func (r *RPC) Request(method string, params any, handle func(result json.RawMessage, err error)) {
	r.lastID++
	id := strconv.Itoa(r.lastID)
	if r.awaited == nil {
		r.awaited = map[string]func(json.RawMessage, error){}
	}
	r.awaited[id] = handle
	r.Conn.Send(outgoing{Version: r.Version, ID: json.RawMessage(id), Method: method, Params: params})
}

// HandleReply passes a reply to the handler of its request, if there is one.
func (r *RPC) HandleReply(id, result json.RawMessage, refusal *RPCError) {
	handle := r.awaited[string(id)]
	switch delete(r.awaited, string(id)); {
	case handle == nil:
	case refusal != nil:
		handle(nil, refusal)
	default:
		handle(result, nil)
	}
}

// Call sends a request and waits for its reply. accept, if not nil, reads a good one under Lock.
func (r *RPC) Call(ctx context.Context, method string, params any, timeout time.Duration, accept func(json.RawMessage) error) error {
	var refusal error
	answered := make(Signal)
	r.Lock.Lock()
	r.Request(method, params, func(result json.RawMessage, err error) {
		if refusal = err; err == nil && accept != nil {
			refusal = accept(result)
		}
		answered.Raise()
	})
	r.Lock.Unlock()

	err := r.Conn.Await(ctx, answered, timeout)
	if err == nil {
		err = refusal
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}
