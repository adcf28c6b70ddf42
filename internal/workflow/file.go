package workflow

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"podium/internal/model"
)

// File is a workflow file that is open for a change. It need not exist, or be valid.
type File struct {
	Path string
	// Text is as Workflow.Text gives it.
	Text string

	src Source
	raw []byte
}

// OpenFile reads the file that Load would.
func OpenFile(src Source) (*File, error) {
	_, path, err := src.locate()
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, src: src}
	if f.raw, err = readBytes(path); err == nil {
		f.Text, err = decodeText(f.raw)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, model.Errorf(CodeMissingFile, "cannot read workflow file %s: %v", path, err)
	}
	return f, nil
}

// Set changes one setting, as withSetting does, unless the file would then be invalid or not use it.
func (f *File) Set(key, given string) (*Report, error) {
	text := f.Text
	var err error
	if f.raw == nil {
		if text, err = f.detected(); err != nil {
			return nil, err
		}
	}
	if text, err = withSetting(fileName(filepath.Base(f.Path)), text, key, given); err != nil {
		return nil, err
	}
	src := f.src
	if path := strings.SplitN(key, ".", 3); len(path) == 3 && path[0] == "profiles" {
		src.Profile = path[1]
	}
	report, err := f.validate(src, text)
	if err != nil {
		return nil, err
	}
	// Another dialect has other defaults and guards.
	if old, err := f.validate(f.src, cmp.Or(f.Text, fence+"\n"+fence)); err == nil && old.Dialect != report.Dialect {
		return nil, &model.Error{Code: CodeValidation, Path: key, Message: fmt.Sprintf(
			"with %s, this %s file would be read as a %s one; see `podium workflow migrate`, or use `podium config edit`", key, old.Dialect, report.Dialect)}
	}
	for _, warning := range report.Warnings {
		// A profile's maps are named as those that they are merged into.
		under := func(key string) bool { return strings.HasPrefix(key+".", warning.Path+".") }
		if warning.Code == CodeUnknownKey && (under(key) || under(strings.TrimPrefix(key, "profiles."+src.Profile+"."))) {
			return nil, &model.Error{Code: CodeValidation, Path: key, Message: strings.Replace(warning.Message, ", ignored", "", 1)}
		}
	}
	return report, f.write(text)
}

// detected is the text of a project's first file, which must not cost it the checks that it had without one.
func (f *File) detected() (string, error) {
	w, err := Load(f.src)
	if err != nil {
		return "", err
	}
	settings := new(node)
	if len(w.Workspace.Setup) > 0 {
		settings = settings.with("workspace.setup", entry{value: textsNode(w.Workspace.Setup...)})
	}
	if len(w.Checks) > 0 {
		settings = settings.with("checks", entry{value: textsNode(w.Checks...)})
	}
	return fence + "\n" + settings.block("") + fence + "\n", nil
}

// Replace saves another text, if that is valid.
func (f *File) Replace(text string) (*Report, error) {
	text, err := decodeText([]byte(text))
	if err != nil {
		return nil, model.Errorf(CodeParse, "%v", err)
	}
	report, err := f.validate(f.src, text)
	if err != nil {
		return nil, err
	}
	return report, f.write(text)
}

func (f *File) validate(src Source, text string) (*Report, error) {
	if strings.TrimSpace(text) == "" {
		return nil, model.Errorf(CodeParse, "the new text is empty; to run on the defaults, remove %s", f.Path)
	}
	src.File, src.Text = f.Path, text
	return Validate(src)
}

// write keeps the file's encoding, line endings and mode, and a link to it. A reader sees the old text or the new.
func (f *File) write(text string) error {
	if text == f.Text {
		return nil
	}
	if now, _ := readBytes(f.Path); !bytes.Equal(now, f.raw) {
		return model.Errorf(model.CodeWrongState, "%s was changed in the meantime; try again", f.Path)
	}
	raw, err := f.encode(text)
	if err != nil {
		return err
	}
	path, mode := f.Path, fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		mode = info.Mode().Perm()
	}
	next, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	_, err = next.Write(raw)
	if err = errors.Join(err, next.Chmod(mode), next.Sync(), next.Close()); err == nil {
		err = os.Rename(next.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(next.Name()))
	}
	return nil
}

func (f *File) encode(text string) ([]byte, error) {
	encoding := unicode.UTF8
	switch {
	case bytes.HasPrefix(f.raw, []byte("\ufeff")):
		encoding = unicode.UTF8BOM
	case bytes.HasPrefix(f.raw, []byte{0xff, 0xfe}):
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(f.raw, []byte{0xfe, 0xff}):
		encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	// Of mixed endings, the commoner wins.
	if 2*bytes.Count(f.raw, []byte("\r")) > strings.Count(f.Text, "\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return encoding.NewEncoder().Bytes([]byte(text))
}
