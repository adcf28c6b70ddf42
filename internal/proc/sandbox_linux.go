package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readAccess = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// fileAccess is all that the kernel accepts in a rule for anything but a folder.
	fileAccess = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// landlockRights is everything that this kernel's Landlock can restrict.
var landlockRights = sync.OnceValues(func() (unix.LandlockRulesetAttr, error) {
	var rights unix.LandlockRulesetAttr
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return rights, fmt.Errorf("this kernel offers no Landlock: %w", errno)
	}
	// Before version 3, any file could be emptied with truncate.
	if version < 3 {
		return rights, fmt.Errorf("this kernel has Landlock version %d, and version 3 (Linux 6.2) is needed", version)
	}
	rights.Handled_access_fs = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	if version >= 5 {
		rights.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if version >= 6 {
		rights.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if version >= 9 {
		rights.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	// For a moment one of our threads shares the child's domain. This keeps the
	// child from reading our memory through it.
	return rights, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
})

// startConfined forks from a thread that has confined itself and then ends.
// Landlock and capabilities are per thread and inherited, so no helper program
// has to run in between.
func startConfined(cmd *exec.Cmd, t tag, policy *Policy) error {
	if policy.Bubblewrap != "" {
		cmd.Args = append(bubblewrapArgs(policy, cmd.Dir), append([]string{cmd.Path}, cmd.Args[1:]...)...)
		cmd.Path = policy.Bubblewrap
		return startTagged(cmd, t)
	}
	ruleset, err := buildRuleset(policy)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	return onDisposableThread(func() error {
		if err := confineThread(ruleset); err != nil {
			return err
		}
		return startTagged(cmd, t)
	})
}

func onDisposableThread(work func() error) error {
	result := make(chan error, 1)
	go func() {
		// Go ends a thread whose goroutine returns while locked to it.
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- work()
			return
		}
		// The main thread cannot end. Hold it, so that the next try gets another.
		defer runtime.UnlockOSThread()
		result <- onDisposableThread(work)
	}()
	return <-result
}

func buildRuleset(policy *Policy) (int, error) {
	rights, err := landlockRights()
	if err != nil {
		return -1, err
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rights)), unsafe.Sizeof(rights), 0)
	if errno != 0 {
		return -1, fmt.Errorf("create Landlock rules: %w", errno)
	}
	ruleset := int(fd)
	for _, grant := range []struct {
		paths  []string
		access uint64
	}{
		{policy.Read, readAccess},
		{[]string{"/proc", "/sys"}, readAccess},
		{policy.Write, rights.Handled_access_fs},
		{devices, rights.Handled_access_fs},
	} {
		for _, path := range grant.paths {
			if err := allow(ruleset, path, grant.access); err != nil {
				_ = unix.Close(ruleset)
				return -1, fmt.Errorf("grant %s: %w", path, err)
			}
		}
	}
	return ruleset, nil
}

func allow(ruleset int, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // What cannot be reached needs no grant.
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func confineThread(ruleset int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid new privileges: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return fmt.Errorf("apply Landlock rules: %w", errno)
	}
	// Root could read other processes' environments in spite of Landlock. It keeps
	// only the right to ignore file modes, which Landlock still bounds and a
	// repository that belongs to another user needs.
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return fmt.Errorf("read capabilities: %w", err)
	}
	keep := held[0].Permitted & (1 << unix.CAP_DAC_OVERRIDE)
	kept := [2]unix.CapUserData{{Permitted: keep, Effective: keep}}
	if err := unix.Capset(&header, &kept[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

func bubblewrapArgs(policy *Policy, dir string) []string {
	args := []string{policy.Bubblewrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"}
	// Landlock follows links such as /bin and /etc/resolv.conf; a new root needs them made.
	for _, dir := range []string{"/", "/etc"} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			link := filepath.Join(dir, entry.Name())
			if target, err := os.Readlink(link); err == nil && !slices.Contains(policy.Read, dir) && !slices.Contains(policy.Read, link) {
				args = append(args, "--symlink", target, link)
			}
		}
	}
	for _, path := range policy.Read {
		args = append(args, "--ro-bind-try", path, path)
	}
	for _, path := range policy.Write {
		args = append(args, "--bind-try", path, path)
	}
	return append(args, "--chdir", dir, "--")
}
