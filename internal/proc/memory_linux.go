package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// HostMemory returns the bytes of memory that the machine has, and has to spare.
func HostMemory() (total, available uint64) {
	info, _ := os.ReadFile("/proc/meminfo")
	return kilobyteField(info, "MemTotal:"), kilobyteField(info, "MemAvailable:")
}

func residentBytes(pid int) uint64 {
	statm, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/statm")
	var size, resident uint64
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident * uint64(os.Getpagesize())
}

func proportionalBytes(pid int) uint64 {
	rollup, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/smaps_rollup")
	if err != nil {
		return residentBytes(pid)
	}
	return kilobyteField(rollup, "\nPss:")
}

func kilobyteField(text []byte, name string) uint64 {
	_, rest, _ := bytes.Cut(text, []byte(name))
	var kilobytes uint64
	_, _ = fmt.Sscan(string(rest), &kilobytes)
	return kilobytes << 10
}
