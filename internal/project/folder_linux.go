package project

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	setOpenFileLock = unix.F_OFD_SETLK
	getOpenFileLock = unix.F_OFD_GETLK
)

// folderID is "" where the file system keeps no time of birth: an inode's number alone is soon reused.
func folderID(dir string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
