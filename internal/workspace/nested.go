package workspace

import (
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// folder is what reading one showed. That holds for as long as its stamp does.
type folder struct {
	stamp             folderStamp
	subfolders        []string
	empty, repository bool
}

// folderStamp has the time of the last change of status, which no program can set back.
type folderStamp struct {
	inode   uint64
	changed int64
}

// A folder that is newer than a tick of its file system's clock could change again and keep its stamp.
// The coarse tick is for those that store whole seconds.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 2 * time.Second
)

// findNested looks for the repositories that git does not report, inside tracked
// folders. It notes the empty folders on its way, and reads only those that have changed since it last looked.
func (w *Workspace) findNested(skipped map[string]bool) string {
	known := w.folders
	w.folders = make(map[string]folder, len(known))
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		found, stamp := known[dir], w.stampFolder(dir)
		if stamp == (folderStamp{}) || stamp != found.stamp {
			found = w.readFolder(dir, stamp)
		}
		w.folders[dir] = found
		if found.repository && dir != "." {
			return dir
		}
		if found.empty && dir != "." {
			w.seen.emptied = append(w.seen.emptied, dir)
		}
		for _, subfolder := range found.subfolders {
			if !skipped[subfolder] {
				queue = append(queue, subfolder)
			}
		}
	}
	return ""
}

// stampFolder returns no stamp for a folder that is too new to be known by one.
func (w *Workspace) stampFolder(dir string) folderStamp {
	var stat unix.Stat_t
	if err := unix.Lstat(w.Path+"/"+dir, &stat); err != nil {
		return folderStamp{}
	}
	if age := time.Since(time.Unix(stat.Ctim.Unix())); age < fineTick || age < coarseTick && stat.Ctim.Nsec == 0 {
		return folderStamp{}
	}
	return folderStamp{inode: stat.Ino, changed: stat.Ctim.Nano()}
}

func (w *Workspace) readFolder(dir string, stamp folderStamp) folder {
	entries := list(w.root, dir)
	if len(entries) == 0 {
		return folder{empty: true} // It gets no stamp, since it may only have been unreadable.
	}
	found := folder{stamp: stamp}
	for _, entry := range entries {
		if entry.Name() == ".git" {
			found.repository = true
		} else if entry.IsDir() {
			found.subfolders = append(found.subfolders, path.Join(dir, entry.Name()))
		}
	}
	return found
}
