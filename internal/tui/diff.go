package tui

import (
	"fmt"
	"slices"

	"podium/internal/patch"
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

const gutterWidth = len("12345 ")

func (d *diff) addFile(f *file) {
	d.rows = append(d.rows, diffRow{file: f, text: f.heading(d.width - 2)})
	if f.folded {
		return
	}
	for _, code := range f.Lines {
		place, s, sign := review.Remark{File: f.Path, Line: code.New, Code: code.Text}, plain, " "
		switch code.Op {
		case patch.Hunk:
			d.rows = append(d.rows, diffRow{file: f, text: spaces(gutterWidth) + cyan.of(code.Text)})
			continue
		case patch.Add:
			s, sign = green, "+"
		case patch.Remove:
			s, sign, place.Line, place.Removed = red, "-", code.Old, true
		case patch.Keep:
		}
		d.addCode(diffRow{file: f, place: place, gutter: fmt.Sprintf("%5d ", place.Line)}, s, sign)
	}
}

// addCode wraps a long line, since what is off the screen would be approved unread.
func (d *diff) addCode(r diffRow, s style, sign string) {
	room := max(d.width, leastWidth) - gutterWidth - 5
	for _, piece := range breakLine(safe(r.place.Code), room) {
		r.text = s.of(sign + piece)
		d.rows, r.gutter, sign = append(d.rows, r), string(spaces(gutterWidth)), " "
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
	anyOpen := slices.ContainsFunc(d.files, func(f *file) bool { return !f.folded && f.length > 0 })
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
