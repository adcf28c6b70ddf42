package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/secret"
	"podium/internal/workflow"
)

// What a bundle holds at most, which comes to under 8 MiB.
const (
	maxFile   = 256 << 10
	maxIssues = 200
	maxRuns   = 5
	maxEvents = 200
)

// Manifest lists what is in a bundle.
type Manifest struct {
	Dir       string    `json:"dir"`
	CreatedAt time.Time `json:"created_at"`
	Version   string    `json:"podium_version"`
	System    string    `json:"system"`
	Files     []Entry   `json:"files"`
	// Missing names what would be there if the project had it.
	Missing []string `json:"missing"`
	// Redactions and Truncated are sums over the files.
	Redactions int `json:"redactions"`
	Truncated  int `json:"truncated"`
}

// Entry is one file of a bundle.
type Entry struct {
	Path       string `json:"path"`
	Bytes      int    `json:"bytes"`
	Redactions int    `json:"redactions"`
	Truncated  bool   `json:"truncated"`
}

// bundle is a folder that is being filled for a bug report.
type bundle struct {
	Manifest
	scrub *scrubber
	err   error
}

// RequireRoom refuses a place for a bundle that already holds something.
func RequireRoom(dir string) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return model.Errorf(model.CodeInvalid, "%s is in the way; name a folder that is new or empty", dir)
	}
	return nil
}

// WriteBundle fills dir, or for "" a new folder in the temporary one.
func WriteBundle(ctx context.Context, place project.Options, report *Report, dir string) (_ *Manifest, err error) {
	place.ReadOnly = true
	p, err := project.Open(ctx, place)
	stored := err == nil
	if !stored { // The database may be the very thing that is wrong.
		if p, err = openWithoutStore(ctx, place); err != nil {
			return nil, err
		}
	}
	defer func() { err = cmp.Or(err, p.Close()) }()
	if dir == "" {
		dir, err = os.MkdirTemp("", "podium-bundle-")
	} else {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	_, _ = p.Workflow() // If it loads, its secrets are then known.
	file := cmp.Or(p.Source.File, filepath.Join(p.Dir, workflow.FileName))
	settings, _, _ := readEnd(file)
	b := &bundle{scrub: newScrubber(p, settings), Manifest: Manifest{
		Dir: dir, CreatedAt: time.Now().Truncate(time.Second), Version: model.Version(), System: runtime.GOOS + "/" + runtime.GOARCH, Missing: []string{},
	}}
	b.addJSON("doctor.json", report, false)
	b.addFile(workflow.FileName, file)
	b.addJSON("variables.json", variableNames(p), false)
	b.addLogs(p)
	b.addState(p, stored)
	manifest, err := json.MarshalIndent(b.Manifest, "", "  ")
	b.write("manifest.json", string(manifest)+"\n")
	return &b.Manifest, cmp.Or(err, b.err)
}

// variableNames says which are set, and nothing of their values.
func variableNames(p *project.Project) (names struct {
	Environment []string `json:"environment"`
	DotEnv      []string `json:"dotenv"`
}) {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		names.Environment = append(names.Environment, name)
	}
	if wf, err := p.Workflow(); err == nil {
		for name := range wf.DotEnv {
			names.DotEnv = append(names.DotEnv, name)
		}
	}
	slices.Sort(names.Environment)
	slices.Sort(names.DotEnv)
	return names
}

func (b *bundle) addLogs(p *project.Project) {
	if p.State == "" {
		b.Missing = append(b.Missing, "scheduler.log")
		return
	}
	b.addFile("scheduler.log", p.DaemonLog())
	for _, log := range []string{project.AgentLog, project.CheckLog} {
		b.addFile("trial/"+log+".log", p.LogOf(0, log))
	}
}

func (b *bundle) addState(p *project.Project, stored bool) {
	status, err := control.StatusOf(p)
	if err != nil || !stored || p.State == "" {
		b.Missing = append(b.Missing, "status.json", "issues.json", "runs.json")
		return
	}
	issues := status.Waiting[:min(len(status.Waiting), maxIssues)]
	b.addJSON("issues.json", issues, len(issues) < len(status.Waiting))
	status.Waiting = nil
	b.addJSON("status.json", status, false)
	runs, err := review.Attempts(p, "", maxRuns)
	if err != nil {
		b.Missing = append(b.Missing, "runs.json")
		return
	}
	b.addJSON("runs.json", runs, false)
	for _, run := range runs {
		folder := fmt.Sprintf("runs/%d/", run.ID)
		for _, log := range []string{project.AgentLog, project.CheckLog} {
			b.addFile(folder+log+".log", p.LogOf(run.ID, log))
		}
		b.addEvents(folder+"events.ndjson", p, run)
	}
}

func (b *bundle) addEvents(name string, p *project.Project, run review.Attempt) {
	events, err := control.Transcript(p, run.Identifier, 0, 0, maxEvents)
	if err != nil {
		b.Missing = append(b.Missing, name)
		return
	}
	var lines strings.Builder
	for _, event := range events {
		if line, err := json.Marshal(event); err == nil && event.Run == run.ID {
			lines.WriteString(b.scrub.document(string(line)) + "\n")
		}
	}
	b.add(name, lines.String(), len(events) == maxEvents)
}

func (b *bundle) addJSON(name string, value any, truncated bool) {
	document, err := json.MarshalIndent(value, "", "  ")
	b.err = cmp.Or(b.err, err)
	b.add(name, b.scrub.document(string(document))+"\n", truncated)
}

func (b *bundle) addFile(name, path string) {
	if text, truncated, err := readEnd(path); err != nil {
		b.Missing = append(b.Missing, name)
	} else {
		b.add(name, b.scrub.text(text), truncated)
	}
}

// readEnd reads as much of a file's end as a bundle takes. It leaves out NULs, which in UTF-16 would hide a secret from the search.
func readEnd(path string) (text string, truncated bool, err error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", false, cmp.Or(err, os.ErrInvalid)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-maxFile-1), maxFile+1))
	text, truncated = lastLines(string(data))
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), ""), truncated, err
}

// lastLines cuts only between lines: half a secret would not be recognised.
func lastLines(text string) (_ string, truncated bool) {
	if len(text) <= maxFile {
		return text, false
	}
	_, text, _ = strings.Cut(text[len(text)-maxFile:], "\n")
	return text, true
}

// add takes text that is scrubbed already.
func (b *bundle) add(name, text string, truncated bool) {
	text, cut := lastLines(text)
	entry := Entry{Path: name, Bytes: len(text), Redactions: strings.Count(text, secret.Mask), Truncated: truncated || cut}
	if b.Files, b.Redactions = append(b.Files, entry), b.Redactions+entry.Redactions; entry.Truncated {
		b.Truncated++
	}
	b.write(name, text)
}

func (b *bundle) write(name, text string) {
	path := filepath.Join(b.Dir, name)
	b.err = cmp.Or(b.err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}
