package proc

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS cannot read another process's limits, so the tag is a variable.
const tagVariable = "PODIUM_PROCESS_TAG="

func startTagged(cmd *exec.Cmd, t tag) error {
	cmd.Env = append(cmd.Env[:len(cmd.Env):len(cmd.Env)], tagVariable+strconv.FormatUint(uint64(t), 10))
	return cmd.Start()
}

func tagOf(pid int) (tag, error) {
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(block, []byte("\x00"+tagVariable))
	digits, _, _ := bytes.Cut(rest, []byte{0})
	t, err := strconv.ParseUint(string(digits), 10, 64)
	return tag(t), err
}

// scan lists the live processes whose tag matches. A zombie has no environment,
// so it is never listed.
func scan(match func(tagged) bool) (found []tagged, churned bool) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for i := range all {
		pid := int(all[i].Proc.P_pid)
		if t, err := tagOf(pid); err == nil && pid != os.Getpid() && match(tagged{pid, t}) {
			found = append(found, tagged{pid, t})
		}
	}
	return found, false
}

func signal(p tagged, sig syscall.Signal) {
	if t, err := tagOf(p.pid); err == nil && t == p.tag {
		_ = syscall.Kill(p.pid, sig)
	}
}
