package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"podium/internal/model"
	"podium/internal/review"
	"podium/internal/words"
)

// diffRow is a row of the screen: a file's heading, a hunk's, or a piece of a line of code or of its comment.
type diffRow struct {
	file *file
	// place has no line for a heading.
	place  review.Remark
	gutter string
	text   line
}

// diff is a change with a cursor in it.
type diff struct {
	files   []*file
	remarks []review.Remark
	rows    []diffRow
	// width is what the rows were made for, or 0 if they are out of date.
	width, at, top int
}

// placeOf is the line that a remark is on.
func placeOf(r review.Remark) review.Remark {
	r.Body = ""
	return r
}

func (d *diff) arrange(remarks []review.Remark, width, height int) {
	if width != d.width || !slices.Equal(remarks, d.remarks) {
		var was diffRow
		if d.at < len(d.rows) {
			was = d.rows[d.at]
		}
		d.width, d.remarks, d.rows = width, remarks, nil
		for _, f := range d.files {
			d.addFile(f)
		}
		if d.at = slices.IndexFunc(d.rows, func(r diffRow) bool { return r.file == was.file && r.place == was.place }); d.at < 0 {
			d.at = max(0, slices.IndexFunc(d.rows, func(r diffRow) bool { return r.file == was.file }))
		}
	}
	d.top = topShowing(d.at, d.top, len(d.rows), height)
}

func (f *file) heading(width int) line {
	mark, note := "▾ ", f.note
	if f.withheld != "" {
		mark, note = "▸ ", strings.TrimPrefix(note+", "+f.withheld, ", ")
	} else if f.folded {
		mark, note = "▸ ", strings.TrimPrefix(note+", "+model.Count(f.lines, "line")+" folded", ", ")
	}
	return spread(bold.of(mark+f.name)+"  "+dim.of(note), f.size(), width)
}

func (f *file) size() line {
	if f.added+f.removed == 0 {
		return ""
	}
	return green.of(fmt.Sprintf("+%d", f.added)) + " " + red.of(fmt.Sprintf("-%d", f.removed))
}

const gutterWidth = len("12345 ")

func (d *diff) addFile(f *file) {
	d.rows = append(d.rows, diffRow{file: f, text: f.heading(d.width - 2)})
	if f.folded {
		return
	}
	for _, hunk := range f.hunks {
		d.rows = append(d.rows, diffRow{file: f, text: spaces(gutterWidth) + cyan.of(hunk.Header())})
		before, after := int(hunk.OldPosition), int(hunk.NewPosition)
		for _, code := range hunk.Lines {
			place := review.Remark{File: f.name, Line: after, Code: strings.TrimSuffix(code.Line, "\n")}
			s := plain
			switch code.Op {
			case gitdiff.OpAdd:
				s, after = green, after+1
			case gitdiff.OpDelete:
				s, place.Line, place.Removed, before = red, before, true, before+1
			case gitdiff.OpContext:
				before, after = before+1, after+1
			}
			d.addCode(diffRow{file: f, place: place, gutter: fmt.Sprintf("%5d ", place.Line)}, s, code.Op.String())
		}
	}
}

// addCode wraps a long line, since what is off the screen would be approved unread.
func (d *diff) addCode(r diffRow, s style, sign string) {
	room := max(d.width, leastWidth) - gutterWidth - 5
	for _, piece := range breakLine(safe(model.Clip(strings.TrimSuffix(r.place.Code, "\r"), longestLine)), room) {
		r.text = s.of(sign + piece)
		d.rows, r.gutter, sign = append(d.rows, r), string(spaces(gutterWidth)), " "
	}
	if more := len(r.place.Code) - longestLine; more > 0 {
		r.text = yellow.of(" and " + model.Count(more, "more byte") + ", which `podium diff` shows")
		d.rows = append(d.rows, r)
	}
	for _, remark := range d.remarks {
		if placeOf(remark) == r.place {
			for _, l := range wrap(yellow, remark.Body, room-2) {
				r.text = yellow.of(" ┃ ") + l
				d.rows = append(d.rows, r)
			}
		}
	}
}

func (d *diff) move(by int) { d.at = max(0, min(d.at+by, len(d.rows)-1)) }

// skip puts the heading of the next file, or the one before, at the top.
func (d *diff) skip(step int) {
	for i := d.at + step; i >= 0 && i < len(d.rows); i += step {
		if i == 0 || d.rows[i].file != d.rows[i-1].file {
			d.at, d.top = i, i
			return
		}
	}
}

func (d *diff) fold() {
	if len(d.rows) > 0 {
		f := d.rows[d.at].file
		f.folded, d.width = !f.folded, 0
	}
}

func (d *diff) foldAll() {
	anyOpen := slices.ContainsFunc(d.files, func(f *file) bool { return !f.folded && f.lines > 0 })
	if foldLarge(d.files); anyOpen {
		for _, f := range d.files {
			f.folded = true
		}
	}
	d.width = 0
}

// remark is the line under the cursor, if that is code.
func (d *diff) remark() (review.Remark, bool) {
	if len(d.rows) == 0 {
		return review.Remark{}, false
	}
	place := d.rows[d.at].place
	return place, place.Line > 0
}

func (d *diff) visible(height int) (lines []line) {
	if len(d.files) == 0 {
		return prose(words.Dim("There is no change."), d.width)
	}
	for i, r := range window(d.rows, d.top, height) {
		mark, gutter := line("  "), dim
		if d.top+i == d.at {
			mark, gutter = cyan.of(" ▌"), inverse
		}
		lines = append(lines, mark+gutter.of(r.gutter)+r.text)
	}
	return lines
}
