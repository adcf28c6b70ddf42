package setup

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"podium/internal/model"
)

// Action is what becomes of a file.
type Action string

// The actions. A file is kept if a person wrote or edited it, and replaced only by force.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
	Kept      Action = "kept"
	Replaced  Action = "replaced"
)

// File is one that set-up is responsible for.
type File struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
	// Text is what is written, if anything is.
	Text string `json:"text,omitempty"`
	// Backup has the text of a file that was replaced.
	Backup string `json:"backup,omitempty"`
	mode   fs.FileMode
}

// stamp makes a text's second line a digest of the rest. Being in the file, it tells in any
// clone whether a person has edited that. There, # starts a comment in YAML and in a script alike.
func stamp(text string) string {
	first, rest, _ := strings.Cut(text, "\n")
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s\n# Written by `podium setup` (%x). Edit it freely: setup then leaves it alone.\n%s", first, sum[:6], rest)
}

// inspect returns a file's text if set-up wrote it and nobody has edited it, and says what
// writing another text would be. A link, or a file that cannot be read, is a person's.
func inspect(path string) (text string, action Action) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", Created
	}
	if err != nil || !info.Mode().IsRegular() {
		return "", Kept
	}
	data, _ := os.ReadFile(path)
	text = strings.ReplaceAll(string(data), "\r\n", "\n") // as git may check it out
	if lines := strings.SplitN(text, "\n", 3); len(lines) < 3 || stamp(lines[0]+"\n"+lines[2]) != text {
		return "", Kept
	}
	return text, Updated
}

func planFile(path, text string, mode fs.FileMode) File {
	text = stamp(text)
	switch old, action := inspect(path); {
	case action == Kept:
		return File{Path: path, Action: Kept}
	case old == text:
		return File{Path: path, Action: Unchanged}
	default:
		return File{Path: path, Action: action, Text: text, mode: mode}
	}
}

// write puts the whole file in place at once, since a live scheduler may be watching it.
func (f *File) write() error {
	if f.Text == "" {
		return nil
	}
	draft := filepath.Join(filepath.Dir(f.Path), "."+rand.Text())
	err := os.MkdirAll(filepath.Dir(f.Path), 0o755)
	if err == nil {
		err = os.WriteFile(draft, []byte(f.Text), f.mode)
	}
	if err == nil && f.Action == Replaced {
		err = f.backUp()
	}
	if err == nil {
		err = os.Rename(draft, f.Path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return model.Errorf(model.CodeInvalid, "cannot write %s: %v", f.Path, cause(err))
	}
	return nil
}

// backUp takes a new name each time, so that it never replaces an earlier copy.
func (f *File) backUp() error {
	text, err := os.ReadFile(f.Path)
	if err != nil {
		return err
	}
	backup, err := os.CreateTemp(filepath.Dir(f.Path), filepath.Base(f.Path)+".*.bak")
	if err != nil {
		return err
	}
	f.Backup = backup.Name()
	_, err = backup.Write(text)
	return cmp.Or(err, backup.Close())
}

// cause leaves out the name of the draft, which means nothing to a person.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}
