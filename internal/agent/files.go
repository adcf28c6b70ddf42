package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxFile is the most that is read of a file that an agent can write.
const maxFile = 1 << 20

// ReadFile reads a small file in a folder that an agent can write.
func ReadFile(root *os.Root, name string) ([]byte, error) {
	// A plain open or read would block on a pipe.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("%s is not a small, plain file", name)
	}
	return io.ReadAll(io.LimitReader(file, maxFile))
}

// WriteFile makes a file in a folder that an agent can write, whatever it left in the way.
func WriteFile(root *os.Root, name string, data []byte) error {
	return replace(root, name, func(fresh string) error { return root.WriteFile(fresh, data, 0o600) })
}

// ensureFolder makes name and its parents real folders, whatever an agent left in their place.
func ensureFolder(root *os.Root, name string) (fs.FileInfo, error) {
	if parent := filepath.Dir(name); parent != "." {
		if _, err := ensureFolder(root, parent); err != nil {
			return nil, err
		}
	}
	if info, err := root.Lstat(name); err == nil && !info.IsDir() {
		if err := root.Remove(name); err != nil {
			return nil, err
		}
	}
	if err := root.MkdirAll(name, 0o700); err != nil {
		return nil, err
	}
	return root.Lstat(name)
}

// replace makes a file under a fresh name and renames it into place. Opening
// the name itself would follow a link, or block on a pipe, that an agent put there.
func replace(root *os.Root, name string, create func(name string) error) error {
	if _, err := ensureFolder(root, filepath.Dir(name)); err != nil {
		return err
	}
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	fresh := name + "." + rand.Text()
	err := create(fresh)
	if err == nil {
		err = root.Rename(fresh, name)
	}
	if err != nil {
		_ = root.Remove(fresh)
	}
	return err
}

// Overwrite replaces what a file holds, and keeps its mode and any link to it.
func Overwrite(root *os.Root, name string, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_TRUNC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
