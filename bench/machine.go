package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

func describeMachine(ctx context.Context) string {
	return fmt.Sprintf("%d cores, %s, %s/%s, %s.", runtime.NumCPU(), cmp.Or(cpuModel(ctx), "unknown CPU"),
		runtime.GOOS, runtime.GOARCH, cmp.Or(answerOf(ctx, "git", "--version"), "no git"))
}

// cpuModel is empty where the system does not say.
func cpuModel(ctx context.Context) string {
	if runtime.GOOS == "darwin" {
		return answerOf(ctx, "sysctl", "-n", "machdep.cpu.brand_string")
	}
	info, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// answerOf is empty if the command fails.
func answerOf(ctx context.Context, program string, args ...string) string {
	printed, err := output(exec.CommandContext(ctx, program, args...))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(printed))
}
