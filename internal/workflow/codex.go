package workflow

import (
	"encoding/json"
	"slices"
)

// The types of Codex's sandbox policy.
const (
	policyReadOnly       = "readOnly"
	policyWorkspaceWrite = "workspaceWrite"
	policyFullAccess     = "dangerFullAccess"
	policyExternal       = "externalSandbox"
)

// readApprovalPolicy passes on what it does not know, since the values are
// Codex's own and change with its version.
func readApprovalPolicy(v value) json.RawMessage {
	v.expect(probe{kind: anyValue})
	if !v.isSet() {
		return nil
	}
	if v.node.kind == mapNode {
		return v.passThrough()
	}
	text := v.text()
	for _, policy := range []string{"never", "on-request", "untrusted"} {
		if fold(policy) == fold(text) {
			return v.marshal(policy)
		}
	}
	v.warn("is none of never, on-request and untrusted; Codex may refuse it")
	return v.marshal(text)
}

// readSandboxPolicy returns the object that Codex takes, from a map or from its type alone.
func readSandboxPolicy(v value) json.RawMessage {
	v.expect(probe{kind: anyValue})
	if v.node.isEmpty() {
		return nil
	}
	readType := func(v value) string {
		return oneOf(v, "", policyReadOnly, policyWorkspaceWrite, policyFullAccess, policyExternal)
	}
	if v.node.kind != mapNode {
		return v.marshal(map[string]string{"type": readType(v)})
	}
	typeKey := v.node.find("type")
	policyType := readType(v.child(typeKey))
	if policyType == "" {
		v.fail("needs a type, such as %s", policyWorkspaceWrite)
	}
	policy := map[string]json.RawMessage{"type": v.marshal(policyType)}
	for key, field := range v.pairs() {
		if key == "type" || field.node.isEmpty() {
			continue
		}
		switch fold(key) {
		case "writableroots":
			policy["writableRoots"] = v.marshal(listOf(field, value.hostPath))
		case "networkaccess":
			if policyType == policyExternal {
				policy["networkAccess"] = v.marshal(oneOf(field, "", "restricted", "enabled"))
			} else {
				policy["networkAccess"] = v.marshal(field.boolean(false))
			}
		case "excludeslashtmp":
			policy["excludeSlashTmp"] = v.marshal(field.boolean(false))
		case "excludetmpdirenvvar":
			policy["excludeTmpdirEnvVar"] = v.marshal(field.boolean(false))
		default:
			policy[key] = field.passThrough()
		}
	}
	return v.marshal(policy)
}

// passThrough returns a value of any shape as JSON.
func (v value) passThrough() json.RawMessage {
	switch {
	case !v.isSet():
		return json.RawMessage("null")
	case v.node.kind == listNode:
		return v.marshal(append([]json.RawMessage{}, listOf(v, value.passThrough)...))
	case v.node.kind == mapNode:
		object := map[string]json.RawMessage{}
		for key, field := range v.pairs() {
			object[key] = field.passThrough()
		}
		return v.marshal(object)
	case v.node.literal && json.Valid([]byte(v.node.text)):
		return json.RawMessage(v.node.text)
	case v.node.literal && slices.Contains([]string{"true", "false"}, fold(v.node.text)):
		return json.RawMessage(fold(v.node.text))
	}
	return v.marshal(v.text())
}

func (v value) marshal(data any) json.RawMessage {
	encoded, err := json.Marshal(data)
	if err != nil {
		v.fail("cannot be passed to Codex as JSON")
	}
	return encoded
}

// How much Codex's own sandbox lets an agent write, from least to most.
const (
	noFiles = iota
	workspaceFiles
	anyFiles
)

// codexReach is what Codex's own sandbox lets an agent do.
type codexReach struct {
	files   int
	network bool
	roots   []string
}

func (c Codex) reach() codexReach {
	policy := struct {
		Type          string          `json:"type"`
		NetworkAccess json.RawMessage `json:"networkAccess"`
		WritableRoots []string        `json:"writableRoots"`
	}{Type: c.ThreadSandbox}
	if c.TurnSandboxPolicy == nil || json.Unmarshal(c.TurnSandboxPolicy, &policy) == nil {
		network := string(policy.NetworkAccess) == "true"
		switch fold(policy.Type) {
		case fold(policyReadOnly):
			return codexReach{files: noFiles, network: network}
		case fold(policyWorkspaceWrite):
			return codexReach{files: workspaceFiles, network: network, roots: policy.WritableRoots}
		}
	}
	return codexReach{files: anyFiles, network: true}
}

// tighterThan says that r allows nothing new, and something less.
func (r codexReach) tighterThan(old codexReach) bool {
	if r.files > old.files || r.network && !old.network || !isSubset(r.roots, old.roots) {
		return false
	}
	return r.files < old.files || r.network != old.network || !isSubset(old.roots, r.roots)
}
