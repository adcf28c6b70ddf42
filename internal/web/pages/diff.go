package pages

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync"

	"github.com/a-h/templ"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/patch"
	"podium/internal/review"
	"podium/internal/web/syntax"
)

const (
	filesShown = 100
	// A file is folded if it has more lines or bytes than these, or would take the page past twice as many.
	// By itself it is shown in parts of so many lines.
	linesUnfolded, bytesUnfolded = 1500, 200 << 10
	diffsKept                    = 4
)

type diffView struct {
	issue    *model.Issue
	standing *control.Standing
	span     review.Span
	// next is an issue that waits for review, or nil.
	next *model.Issue
	// reworked says that there is a last look to compare with, and sinceLook that the page does.
	reworked, sinceLook bool
	// listed is in the list of files, and shown beside it: all of those, or the one that was asked for.
	listed      []patch.File
	shown       []fileView
	files, part paging
	alone       bool
}

type fileView struct {
	patch.File
	folded bool
}

// renderDiff asks git where the branch is each time, since a person's own commit changes no view.
func renderDiff(r *request) (*document, error) {
	issue, standing, err := r.desk.Find(r.http.PathValue("key"))
	if err != nil {
		return nil, err
	}
	span, err := review.SpanOf(r.ctx, r.project, issue)
	if err != nil {
		return nil, err
	}
	return r.once(span.Commit, func(r *request) (page, error) {
		looked := issue.Work.Looked
		v := &diffView{issue: issue, standing: standing, span: span}
		v.reworked = looked != nil && looked.Commit != span.Commit && !v.expired()
		v.sinceLook = v.reworked && !r.query.Has("whole")
		if ready := r.view.ByState[model.Review]; len(ready) > 0 {
			v.next = ready[0]
		}
		files, err := r.filesOf(v)
		v.choose(r, files)
		return page{title: "The change of " + issue.Identifier, tab: "/board", body: diffBody(r, v)}, err
	})
}

func (v *diffView) choose(r *request, files []patch.File) {
	v.listed, v.files = paged(r, "files", files, filesShown)
	if i := slices.IndexFunc(files, func(f patch.File) bool { return f.Path == r.query.Get("file") }); i >= 0 {
		file := files[i]
		file.Lines, v.part = paged(r, "part", file.Lines, linesUnfolded)
		v.shown, v.alone = []fileView{{File: file}}, true
		return
	}
	lines, size := 0, 0
	for _, file := range v.listed {
		folded := len(file.Lines) > min(linesUnfolded, 2*linesUnfolded-lines) || file.Size > min(bytesUnfolded, 2*bytesUnfolded-size)
		if v.shown = append(v.shown, fileView{file, folded}); !folded {
			lines, size = lines+len(file.Lines), size+file.Size
		}
	}
}

// expired reports whether the checkpoints are gone, so that the commit that landed is shown in their place.
func (v *diffView) expired() bool {
	return v.span.Commit != v.issue.Work.Head && v.span.Commit == v.issue.Work.Landed
}

// verdict is nil for a commit that a person has made since the checks ran.
func (v *diffView) verdict() *model.Verdict {
	if v.span.Commit != v.issue.Work.Head && !v.expired() {
		return nil
	}
	return &v.issue.Work.Verdict
}

func (v *diffView) takesRework() bool { return v.issue.LiveRun == 0 && v.issue.State != model.Done }

// diffKey names a diff for good, since commits do not change.
type diffKey struct{ base, commit, looked string }

// diffCache holds the last few diffs. While agents work there are ten views a second, and git need not run for each.
type diffCache struct {
	mu     sync.Mutex
	recent []cachedDiff
}

type cachedDiff struct {
	key   diffKey
	files []patch.File
}

func (r *request) filesOf(v *diffView) ([]patch.File, error) {
	key := diffKey{base: v.span.Base, commit: v.span.Commit}
	if v.sinceLook {
		key.looked = v.issue.Work.Looked.Commit
	}
	cache := &r.diffs
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if i := slices.IndexFunc(cache.recent, func(d cachedDiff) bool { return d.key == key }); i >= 0 {
		return cache.recent[i].files, nil
	}
	files, err := review.Files(r.ctx, r.project, v.issue, v.span, v.sinceLook)
	if err == nil {
		cache.recent = append(slices.Delete(cache.recent, 0, len(cache.recent)/diffsKept), cachedDiff{key, files})
	}
	return files, err
}

// fileID is an element's id for a path, which may hold anything.
func fileID(path string) string {
	sum := fnv.New64a()
	sum.Write([]byte(path))
	return fmt.Sprintf("file-%x", sum.Sum64())
}

type colouredLine struct {
	patch.Line
	tokens []syntax.Token
}

// html is written here because a template puts space between elements, which in code would show.
func (l colouredLine) html() templ.Component {
	var html strings.Builder
	for _, token := range l.tokens {
		if text := templ.EscapeString(token.Text); token.Kind == "" {
			html.WriteString(text)
		} else {
			fmt.Fprintf(&html, `<span class="%s">%s</span>`, token.Kind, text)
		}
	}
	return templ.Raw("<code>" + html.String() + "</code>")
}

// coloured follows the old text and the new apart, since a comment may open in one alone.
func coloured(file patch.File) []colouredLine {
	fresh := syntax.For(file.Path)
	before, after := fresh, fresh
	lines := make([]colouredLine, len(file.Lines))
	for i, l := range file.Lines {
		l.Text = model.Printable(l.Text)
		switch lines[i].Line = l; l.Op {
		case patch.Hunk:
			before, after = fresh, fresh
		case patch.Remove:
			lines[i].tokens = before.Line(l.Text)
		case patch.Keep:
			before.Line(l.Text)
			fallthrough
		case patch.Add:
			lines[i].tokens = after.Line(l.Text)
		}
	}
	return lines
}

func lineNumber(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}
