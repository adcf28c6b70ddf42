package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// What an agent could write is reached only through os.Root, which follows no
// link out of it.

// RemoveAll is os.RemoveAll for trees with read-only folders, such as Go's module cache.
func RemoveAll(name string) error {
	parent, err := os.OpenRoot(filepath.Dir(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	return removeIn(parent, filepath.Base(name))
}

func removeIn(root *os.Root, name string) error {
	name = strings.TrimSuffix(name, "/")
	if err := root.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = fs.WalkDir(root.FS(), name, func(dir string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(dir, 0o700)
		}
		return nil
	})
	return root.RemoveAll(name)
}

// readSmall reads the start of a file, without hanging if it is a pipe.
func readSmall(root *os.Root, name string) string {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return string(text)
}

// list returns a folder's entries in no order, or none if it is anything else.
func list(root *os.Root, dir string) []fs.DirEntry {
	file, err := root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	// A file opened through a Root would stat every entry; a plain duplicate does not.
	plain, err := duplicate(file)
	if err != nil {
		return nil
	}
	defer plain.Close()
	entries, _ := plain.ReadDir(-1)
	return entries
}

func duplicate(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// stampOf changes whenever a file does.
func stampOf(root *os.Root, name string) string {
	info, err := root.Lstat(name)
	if err != nil {
		return "absent"
	}
	if info.IsDir() {
		return "folder"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
}

// matchesAny reports whether a path matches a pattern. One with no slash matches at any depth.
func matchesAny(patterns []string, name string) bool {
	name = strings.TrimSuffix(name, "/")
	for _, pattern := range patterns {
		subject := name
		if !strings.Contains(pattern, "/") {
			subject = path.Base(name)
		}
		if ok, _ := path.Match(pattern, subject); ok {
			return true
		}
	}
	return false
}

// CopyIn copies the files of a folder that match some patterns into the workspace,
// but for those that it has already.
func (w *Workspace) CopyIn(from string, patterns []string) error {
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(from), pattern)
		if err != nil {
			return fmt.Errorf("workspace.copy: %s: %w", pattern, err)
		}
		for _, match := range matches {
			err := fs.WalkDir(os.DirFS(from), match, func(name string, entry fs.DirEntry, err error) error {
				switch {
				case err != nil:
					return err
				case entry.Name() == ".git" && entry.IsDir():
					return fs.SkipDir
				case entry.IsDir():
					return nil
				}
				return w.copyFile(filepath.Join(from, name), name, entry)
			})
			if err != nil {
				return fmt.Errorf("workspace.copy: %w", err)
			}
		}
	}
	return nil
}

func (w *Workspace) copyFile(source, name string, entry fs.DirEntry) error {
	if _, err := w.root.Lstat(name); err == nil {
		return nil
	}
	if err := w.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if target, err := os.Readlink(source); err == nil {
		return w.root.Symlink(target, name)
	}
	if !entry.Type().IsRegular() {
		return nil
	}
	return copyInto(w.root, name, source)
}

// copyInto copies a file with its mode and time.
func copyInto(root *os.Root, name, source string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), root.Chtimes(name, info.ModTime(), info.ModTime()))
}

// Size adds up the bytes of the files beneath a folder.
func Size(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
