package proc

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ShedStartup unmaps the pages of this program's file that it has read so far. Starting touches most of
// them, in libraries that a small, long-lived helper never calls again; those that it does call come back from the page cache.
func ShedStartup() {
	maps, _ := os.ReadFile("/proc/self/maps")
	program, _ := os.Executable()
	for line := range strings.Lines(string(maps)) {
		var from, to uintptr
		var access string
		_, err := fmt.Sscanf(line, "%x-%x %s", &from, &to, &access)
		// Only code: a read-only mapping of data may hold relocations, which this would undo.
		if err == nil && access == "r-xp" && strings.HasSuffix(line, " "+program+"\n") {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED)
		}
	}
}
