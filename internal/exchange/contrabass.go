package exchange

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podium/internal/workflow"
)

// folder reads the files of a Contrabass board, which share one limit.
type folder struct {
	dir  string
	left int64
}

func (f *folder) read(name string) (string, error) {
	path := filepath.Join(f.dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", invalid("it is not a file; remove it")
	}
	if f.left -= info.Size(); f.left < 0 {
		return "", tooManyBytes()
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	text, err := readText(file)
	return text, errors.Join(err, file.Close())
}

// decode reads a file that holds one JSON value.
func (f *folder) decode(name string, into any) error {
	text, err := f.read(name)
	if err != nil {
		return located(name, err)
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return located(name, jsonFault(text, err))
	}
	return nil
}

// findBoard accepts the board's own folder, .contrabass, or the project that holds it.
func findBoard(path string) (*folder, error) {
	for _, under := range []string{workflow.ContrabassBoard, "board", "."} {
		if dir := filepath.Join(path, under); isBoard(dir) {
			return &folder{dir: dir, left: maxBytes}, nil
		}
	}
	return nil, invalid("%s is a folder with no Contrabass board (manifest.json and issues/); name a board's folder, or one file", path)
}

func (b *Backlog) readContrabass(path string, names mapping) error {
	f, err := findBoard(path)
	if err != nil {
		return err
	}
	var manifest struct {
		Version scalar `json:"schema_version"`
		Prefix  string `json:"issue_prefix"`
		Next    int32  `json:"next_issue_number"`
	}
	if err := f.decode("manifest.json", &manifest); err != nil {
		return err
	}
	if manifest.Version != "1" {
		return invalid("manifest.json has the schema_version %s, and Podium reads version 1; check that %s is a Contrabass board", quote(string(manifest.Version)), f.dir)
	}
	b.format, b.prefix, b.last = Contrabass, strings.ToUpper(squeeze(manifest.Prefix)), int64(manifest.Next)-1
	files, err := os.ReadDir(filepath.Join(f.dir, "issues"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var stems []string
	for _, file := range files {
		// Interrupted writes leave .tmp files, and macOS leaves hidden ones.
		if stem, ok := strings.CutSuffix(file.Name(), ".json"); ok && !strings.HasPrefix(stem, ".") {
			stems = append(stems, stem)
		}
	}
	if len(stems) > maxIssues {
		return tooManyIssues()
	}
	slices.SortStableFunc(stems, func(x, y string) int { return cmp.Compare(len(x), len(y)) }) // CB-9 before CB-10
	j := &jsonReader{backlog: b, names: names, keys: map[string]bool{}}
	for _, stem := range stems {
		if err := f.readIssue(j, stem); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) readIssue(j *jsonReader, stem string) error {
	name := "issues/" + stem + ".json"
	var item json.RawMessage
	if err := f.decode(name, &item); err != nil {
		return err
	}
	e, err := j.entryOf(item)
	if err != nil {
		return located(name, err)
	}
	e.values[fieldURL] = nil // local://CB-1 is the same on every board.
	commentFile := "comments/" + stem + ".jsonl"
	comments, err := f.read(commentFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return located(commentFile, err)
	}
	for i, line := range strings.Split(comments, "\n") {
		if strings.TrimSpace(line) != "" && !e.addJSONComment(json.RawMessage(line)) {
			return located(fmt.Sprintf("%s, line %d", commentFile, i+1), invalid("it is not a JSON object with a body; correct or remove it"))
		}
	}
	_, err = j.backlog.add(name, e)
	return err
}
