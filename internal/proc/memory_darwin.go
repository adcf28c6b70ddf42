package proc

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// HostMemory returns the bytes of memory that the machine has, and has to spare.
func HostMemory() (total, available uint64) {
	total, _ = unix.SysctlUint64("hw.memsize")
	percentFree, err := unix.SysctlUint32("kern.memorystatus_level")
	if err != nil {
		return total, total
	}
	return total, total / 100 * uint64(percentFree)
}

func residentBytes(pid int) uint64 {
	const callPidInfo, flavorTaskInfo = 2, 4
	var info [12]uint64 // struct proc_taskinfo; its second field is the resident size
	_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, callPidInfo, uintptr(pid), flavorTaskInfo, 0,
		uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	return info[1]
}

func proportionalBytes(pid int) uint64 { return residentBytes(pid) }
