package githubapp

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// writePrivate gives a file its name once it is whole and on disk, with mode 0600.
func writePrivate(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".github-app-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := fill(draft, data); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// fill writes a file to disk, and closes it.
func fill(file *os.File, data []byte) error {
	_, err := file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
