package channel

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/store"
)

const logName = "events.jsonl"

// Imported is what became of one Trellis log.
type Imported struct {
	Name   string `json:"name"`
	Scope  string `json:"scope"`
	Events int    `json:"events"`
	// Renumbered counts events whose number an earlier one had; they come last.
	Renumbered int `json:"renumbered"`
	// BadLines are the lines that hold no event, and Fault is what is wrong with the first.
	BadLines []int  `json:"bad_lines,omitempty"`
	Fault    string `json:"fault,omitempty"`
	// Existed says that there is a channel of that name, which was left alone.
	Existed bool `json:"existed"`
}

// trellisBuckets are where Trellis keeps the channels of the working folder, and the global ones.
func trellisBuckets() []string {
	home, _ := os.UserHomeDir()
	cwd, _ := os.Getwd()
	bucket := strings.Map(func(r rune) rune {
		if r == '_' || model.KeyOf("x"+string(r)) != "x"+string(r) {
			return '-'
		}
		return r
	}, cwd)
	root := cmp.Or(os.Getenv("TRELLIS_CHANNEL_ROOT"), filepath.Join(home, ".trellis", "channels"))
	return []string{filepath.Join(root, cmp.Or(os.Getenv("TRELLIS_CHANNEL_PROJECT"), bucket)), filepath.Join(root, "_global")}
}

// Import reads Trellis logs, each whole or not at all, with their numbers and times. A path
// is a log, a channel's folder or a bucket; with none, it is Trellis's own buckets for here.
// One that fails does not keep the others out.
func (d *Directory) Import(paths []string) (imported []Imported, err error) {
	notFound := func(where string) error {
		return model.Errorf(model.CodeNotFound, "no %s was found in %s; give a channel's folder, or a bucket", logName, where)
	}
	named := len(paths) > 0
	if !named {
		paths = trellisBuckets()
	}
	for _, path := range paths {
		logs := []string{path}
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			logs, _ = doublestar.Glob(os.DirFS(path), "{,*/}"+logName)
			for i := range logs {
				logs[i] = filepath.Join(path, logs[i])
			}
		}
		if named && len(logs) == 0 {
			err = errors.Join(err, notFound(path))
		}
		for _, log := range logs {
			if result, failure := d.importLog(log); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", log, failure))
			} else {
				imported = append(imported, result)
			}
		}
	}
	if len(imported) == 0 && err == nil {
		return nil, notFound(strings.Join(paths, " or "))
	}
	return imported, err
}

func (d *Directory) importLog(path string) (result Imported, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return result, err
	}
	result = Imported{Name: filepath.Base(filepath.Dir(path)), Scope: cmp.Or(d.Scope, ProjectScope)}
	if name := filepath.Base(path); name != logName {
		result.Name = strings.TrimSuffix(name, filepath.Ext(name))
	} else if filepath.Base(filepath.Dir(filepath.Dir(path))) == "_global" {
		result.Scope = cmp.Or(d.Scope, GlobalScope)
	}
	file, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer file.Close()
	if err := RequireName("channel", result.Name); err != nil {
		return result, err
	}
	home, err := d.home(result.Scope, true)
	if err != nil {
		return result, err
	}
	c := At(home, model.Channel{Name: result.Name, Type: model.Chat})
	err = home.Store.Update(func(tx *store.Tx) error { return c.restore(tx, file, &result) })
	if result.Existed = model.HasCode(err, model.CodeWrongState); result.Existed {
		return result, nil
	}
	return result, err
}

func parseEvent(line []byte) (event model.Event, err error) {
	if err = json.Unmarshal(line, &event); err == nil && (event.Seq < 1 || event.Seq > 1<<53 || event.Kind == "") {
		err = errors.New("it needs a kind, and a seq from 1")
	}
	return event, err
}

func (c *Channel) restore(tx *store.Tx, log io.Reader, result *Imported) error {
	if err := c.add(tx); err != nil {
		return err
	}
	lines := bufio.NewScanner(transform.NewReader(log, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, agent.MaxLine)
	used, workers := map[int64]bool{}, map[string]bool{}
	var repeated []model.Event
	for n := 1; lines.Scan(); n++ {
		if len(strings.TrimSpace(lines.Text())) == 0 {
			continue
		}
		event, err := parseEvent(lines.Bytes())
		if err != nil {
			result.BadLines, result.Fault = append(result.BadLines, n), cmp.Or(result.Fault, fmt.Sprintf("line %d: %v", n, err))
			continue
		}
		result.Events++
		switch {
		// Older logs call a forum "thread" or "threads". One that has lost its first line is known by its posts.
		case event.Kind == model.EventThread, event.Kind == model.EventCreate && event.Topic != nil && cmp.Or(event.Type, model.Chat) != model.Chat:
			c.Type = model.Forum
		case event.Kind == model.EventSpawned && event.Life != nil && event.As != "":
			workers[event.As] = true
		}
		if used[event.Seq] {
			repeated = append(repeated, event)
			continue
		}
		used[event.Seq], c.LastSeq = true, max(c.LastSeq, event.Seq)
		if err := tx.Restore(c.ID, &event); err != nil {
			return err
		}
	}
	err := lines.Err()
	if result.Renumbered = len(repeated); err == nil && result.Events == 0 {
		return model.Errorf(model.CodeInvalid, "no line of it is an event with kind, by, seq and ts (%s)", cmp.Or(result.Fault, "it is empty"))
	}
	for _, event := range repeated {
		c.LastSeq++
		event.Seq = c.LastSeq
		err = cmp.Or(err, tx.Restore(c.ID, &event))
	}
	// A new worker with an old one's name must not carry out the old one's messages again.
	for name := range workers {
		err = cmp.Or(err, tx.SaveWorker(&model.Worker{Channel: c.ID, Name: name, Cursor: c.LastSeq}))
	}
	return cmp.Or(err, tx.Restored(&c.Channel))
}
