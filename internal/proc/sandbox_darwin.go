package proc

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// seatbeltBase allows what Landlock leaves alone, and no file. Paths reach the
// profile as parameters, so that none is ever read as profile text.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read ipc-posix* pseudo-tty system-socket file-read-metadata user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name-prefix "com.apple.system.") (global-name-prefix "com.apple.trustd")
  (global-name-prefix "com.apple.SystemConfiguration.") (global-name "com.apple.networkd") (global-name "com.apple.bsd.dirhelper"))
(allow file-read* (literal "/"))
(allow file-read* file-write* file-ioctl (subpath "/dev/fd"))
`

func startConfined(cmd *exec.Cmd, t tag, policy *Policy) error {
	const program = "/usr/bin/sandbox-exec"
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	args := []string{program}
	grant := func(operations string, paths []string) {
		for _, path := range paths {
			if resolved, err := filepath.EvalSymlinks(path); err == nil {
				name := fmt.Sprintf("P%d", len(args))
				args = append(args, "-D", name+"="+resolved)
				fmt.Fprintf(&profile, "(allow %s (subpath (param %q)))\n", operations, name)
			}
		}
	}
	grant("file-read* file-map-executable", policy.Read)
	grant("file-read* file-write* file-ioctl", devices)
	grant("file-read* file-write* file-map-executable network-bind network-outbound", policy.Write)
	args = append(args, "-p", profile.String(), cmd.Path)
	cmd.Path, cmd.Args = program, append(args, cmd.Args[1:]...)
	return startTagged(cmd, t)
}
