package project

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// F_OFD_SETLK and F_OFD_GETLK of <sys/fcntl.h>.
const (
	setOpenFileLock = 90
	getOpenFileLock = 92
)

func folderID(dir string) string {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Btim.Sec, stat.Btim.Nsec)
}
