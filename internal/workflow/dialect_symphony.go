package workflow

import (
	"slices"
	"strings"
)

// flatKeys are the keys of tracker.provider that older files have directly under tracker.
var flatKeys = []string{
	"project_id", "project_slug", "repo", "api_key", "token", "endpoint", "assignee", "labels",
	"state_field", "priority", "priority_field", "pickup_labels", "blocker_check_states", "planning_states",
}

func (t *translation) isFlatSymphony() bool {
	return t.has("tracker.kind") && slices.ContainsFunc(flatKeys, func(key string) bool { return t.peek("tracker."+key).node != nil })
}

func (t *translation) fromSymphony() {
	t.nestFlatKeys()
	// The first specification allowed "Todo, In Progress".
	for _, path := range []string{"tracker.active_states", "tracker.terminal_states"} {
		if v := t.peek(path); v.isSet() && strings.Contains(v.node.text, ",") {
			states := strings.Split(v.node.text, ",")
			for i := range states {
				states[i] = strings.TrimSpace(states[i])
			}
			t.set(path, v.as(textsNode(states...)))
		}
	}
}

// nestFlatKeys returns the first that was set, if any.
func (t *translation) nestFlatKeys() (first value) {
	for _, key := range flatKeys {
		v := t.take("tracker." + key)
		if t.put("tracker.provider."+key, v); !first.isSet() {
			first = v
		}
	}
	return first
}
