// Package conformance holds the one suite that every kind of agent must pass.
// It drives the real programs, in the sandbox, against the scripted model.
package conformance
