package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"podium/internal/proc"
)

var (
	denial = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)^.*(permission denied|operation not permitted|EACCES).*$`)
	})
	absolutePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s'"‘(=])(/[\w.@+/-]+)`) })
)

// Explain adds, to output that shows the sandbox denying something, the key that allows it.
func (c *Cell) Explain(output string) string {
	policy := c.policy(c.Homes, nil)
	if policy == nil {
		return output
	}
	denials := denial().FindAllString(output, 20)
	for _, line := range denials {
		// The first path on a line is often the program that complains.
		for _, match := range slices.Backward(absolutePath().FindAllStringSubmatch(line, -1)) {
			path := resolved(match[1])
			if covered(path, policy.Write) || proc.Within(path, "/proc") || slices.Contains(interpreters, filepath.Base(match[1])) {
				continue
			}
			// A grant needs something that exists.
			grant, key := path, "sandbox.readable (to read) or sandbox.writable (to write)"
			for _, err := os.Lstat(grant); err != nil && grant != "/"; _, err = os.Lstat(grant) {
				grant, key = filepath.Dir(grant), "sandbox.writable"
			}
			if covered(path, policy.Read) {
				key = "sandbox.writable"
			}
			advice := fmt.Sprintf("To allow it, add %s to %s in WORKFLOW.md and restart.", grant, key)
			if c.Site.holdsPrivate(grant) {
				advice = fmt.Sprintf("Use a folder of its own, and add that to %s in WORKFLOW.md.", key)
			}
			return fmt.Sprintf("%s\nThe sandbox denies %s. %s Temporary files can go in $TMPDIR.", output, path, advice)
		}
	}
	if len(denials) > 0 {
		return output + "\nIf that is a path outside the workspace, the sandbox denies it; sandbox.readable or sandbox.writable in WORKFLOW.md allows it."
	}
	return output
}
