package proc

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ShedProgram unmaps the pages of this program's file that it has read so far. Starting touches most of them,
// in libraries that a process which mostly waits never calls again; those that it does call come back from the page cache.
func ShedProgram() {
	maps, _ := os.ReadFile("/proc/self/smaps")
	program, _ := os.Executable()
	var from, to uintptr
	sheds := false
	for line := range strings.Lines(string(maps)) {
		switch {
		case strings.HasSuffix(line, " "+program+"\n"):
			var access string
			_, err := fmt.Sscanf(line, "%x-%x %s", &from, &to, &access)
			sheds = err == nil && !strings.Contains(access, "w")
		case strings.HasPrefix(line, "Anonymous:"):
			// A read-only mapping may hold pages that were written, as for relocations, and those would be lost.
			if sheds && strings.HasSuffix(line, " 0 kB\n") {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED)
			}
			sheds = false
		}
	}
}
