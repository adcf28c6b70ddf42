package agent

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tailscale/hujson"
)

// Settings is an object in an agent's JSON settings. Its values pass through
// unread, so that keys which the agent adds later still reach it.
type Settings map[string]json.RawMessage

// Parse lays a document, which may have comments and trailing commas, over s.
// Objects are merged key by key; any other value replaces the earlier one.
func (s Settings) Parse(document []byte) error {
	if len(bytes.TrimSpace(document)) == 0 {
		return nil
	}
	// The newline ends a comment on the last line, and the copy keeps the caller's bytes whole.
	standard, err := hujson.Standardize(slices.Concat(document, []byte("\n")))
	if err != nil {
		return err
	}
	var over Settings
	if err := json.Unmarshal(standard, &over); err != nil {
		return err
	}
	s.merge(over)
	return nil
}

// Set lays a struct or a map over s, as Parse does.
func (s Settings) Set(value any) error {
	document, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.Parse(document)
}

func (s Settings) merge(over Settings) {
	for key, value := range over {
		if below, above := s.Object(key), over.Object(key); below != nil && above != nil {
			below.merge(above)
			value = below.JSON()
		}
		s[key] = value
	}
}

// Object returns the object under a key, or nil if there is none.
func (s Settings) Object(key string) Settings {
	var object Settings
	Decode(s[key], &object)
	return object
}

// Only returns the named keys. What carries over is an allowlist: whatever
// else an agent learns to run or connect to stays behind.
func (s Settings) Only(keys ...string) Settings {
	kept := Settings{}
	for _, key := range keys {
		if value, ok := s[key]; ok {
			kept[key] = value
		}
	}
	return kept
}

// JSON renders s.
func (s Settings) JSON() json.RawMessage {
	document, _ := json.Marshal(s) // every value has been parsed
	return document
}
