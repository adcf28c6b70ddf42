package agent

import (
	"path/filepath"
	"slices"
	"strings"
)

// launchers are words that come before the program in a command.
var launchers = []string{"exec", "env", "npx", "bunx", "pnpm", "dlx"}

// ProgramOf guesses the program, or the npm package, that a shell command runs. It does
// not parse the shell's grammar: a miss only costs a known program its special treatment.
func ProgramOf(command string) string {
	for word := range strings.FieldsSeq(command) {
		if !slices.Contains(launchers, word) && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			name, _, _ := strings.Cut(filepath.Base(strings.Trim(word, `"'`)), "@")
			return name
		}
	}
	return ""
}
