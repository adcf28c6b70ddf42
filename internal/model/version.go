package model

import "runtime/debug"

// release is set by the linker in a packaged build, so that the binary and its package agree.
var release string

// Version is this Podium's. Outside a package it is what Go noted of the checkout: its tag, or else its commit.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
