package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"podium/internal/agent"
	"podium/internal/channel"
	"podium/internal/model"
)

// Typed makes a tool of a use case: its schema comes from the request's type, and its reply is JSON.
func Typed[Request, Reply any](name, description string, call func(context.Context, Request) (Reply, error)) agent.Tool {
	schema, err := jsonschema.For[Request](nil)
	if err != nil {
		panic(err) // It depends on the type alone.
	}
	text, _ := json.Marshal(schema)
	return agent.Tool{Name: name, Description: description, InputSchema: text, Call: func(ctx context.Context, raw json.RawMessage) (string, error) {
		var request Request
		if len(raw) > 0 {
			// A misspelt filter or timeout would otherwise be a wait for the wrong thing, or for ever.
			arguments := json.NewDecoder(bytes.NewReader(raw))
			arguments.DisallowUnknownFields()
			if err := arguments.Decode(&request); err != nil {
				return "", fmt.Errorf("the arguments do not fit the tool's schema: %w", err)
			}
		}
		reply, err := call(ctx, request)
		if err != nil {
			return "", err
		}
		text, err := json.Marshal(reply)
		return string(text), err
	}}
}

const (
	channelSend     = "channel_send"
	channelPost     = "channel_post"
	channelMessages = "channel_messages"
	channelWait     = "channel_wait"
)

// ForChannels offers what a talker can do.
func ForChannels(talk channel.Talker) []agent.Tool {
	return []agent.Tool{
		Typed(channelSend, "Send a message on a channel, or interrupt a worker with one. On an issue's channel it steers the agent.", talk.Send),
		Typed(channelPost, "Act on a thread of a forum channel.", talk.Post),
		Typed(channelMessages, "Read a channel's events, a page at a time.", talk.Read),
		Typed(channelWait, "Wait for an event, such as kind done after you sent a worker a message. Give a timeout.", talk.Wait),
	}
}

// Remote is a talker for a worker, whose sandbox hides the store: it asks the worker's host.
type Remote struct{ URL, Token string }

func ask[Reply any](ctx context.Context, r Remote, tool string, request any) (*Reply, error) {
	text, err := Call(ctx, r.URL, r.Token, tool, request)
	if err != nil {
		return nil, err
	}
	reply := new(Reply)
	return reply, json.Unmarshal([]byte(text), reply)
}

// Send is that of channel.Talker.
func (r Remote) Send(ctx context.Context, m channel.Message) (*model.Event, error) {
	return ask[model.Event](ctx, r, channelSend, m)
}

// Post is that of channel.Talker.
func (r Remote) Post(ctx context.Context, p channel.Post) (*model.Event, error) {
	return ask[model.Event](ctx, r, channelPost, p)
}

// Read is that of channel.Talker.
func (r Remote) Read(ctx context.Context, q channel.Query) (*channel.Page, error) {
	return ask[channel.Page](ctx, r, channelMessages, q)
}

// Wait is that of channel.Talker.
func (r Remote) Wait(ctx context.Context, w channel.Watch) (*channel.Page, error) {
	return ask[channel.Page](ctx, r, channelWait, w)
}
