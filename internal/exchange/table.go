package exchange

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"podium/internal/model"
)

const (
	// The header is looked for this far into a file.
	headerRows  = 30
	headerBytes = 256 << 10
	// maxSeparators in a line leaves room for a description that is nothing else.
	maxSeparators = 2 * model.MaxText
)

// position counts what has been read of a table. A cell with line breaks makes
// an editor's lines differ from a spreadsheet's rows.
type position struct{ offset, line, row int }

// records reads a table's rows, and says where each one is.
type records struct {
	text      string
	separator rune
	at        position
	reader    *csv.Reader
	// start is the offset at which reader began.
	start int
}

func (r *records) restart(lazy bool) {
	r.reader, r.start = csv.NewReader(strings.NewReader(r.text[r.at.offset:])), r.at.offset
	r.reader.Comma, r.reader.FieldsPerRecord, r.reader.LazyQuotes = r.separator, -1, lazy
	r.reader.TrimLeadingSpace = r.separator != '\t' // It would swallow empty cells.
}

// next returns the next row's cells, less the empty ones at its end, or io.EOF.
func (r *records) next() (cells []string, place string, err error) {
	if r.reader == nil {
		r.restart(false)
	}
	rest := r.text[r.at.offset:]
	blank := len(rest) - len(strings.TrimLeft(rest, "\n"))
	line, number := r.at.line+blank+1, r.at.row+blank+1
	if place = fmt.Sprintf("row %d", number); line != number {
		place += fmt.Sprintf(", line %d", line)
	}
	cells, err = r.reader.Read()
	if errors.Is(err, csv.ErrBareQuote) {
		// A quote inside a plain cell is just text. Being lazy on every row would let
		// a quote that is never closed swallow the rest of the file.
		r.restart(true)
		cells, err = r.reader.Read()
		r.reader.LazyQuotes = false
	}
	end := r.start + int(r.reader.InputOffset())
	r.at = position{end, r.at.line + strings.Count(r.text[r.at.offset:end], "\n"), number}
	if errors.Is(err, csv.ErrQuote) {
		return nil, place, invalid(`%s: a cell opens with a quote and does not end with one; close it, and write a quote inside it as ""`, place)
	}
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, place, err
}

// header is the row that names a table's columns.
type header struct {
	columns
	separator rune
	// at is just past the header.
	at position
}

// beats reports whether h is more likely the header than one found before it,
// which may be a title above the table or the same line cut at another separator.
func (h *header) beats(other *header) bool {
	switch {
	case h.titled != other.titled:
		return h.titled
	case h.titled && h.known != other.known:
		return h.known > other.known
	case h.titled:
		return len(other.names) == 1 && len(h.names) > 1
	default:
		return len(h.names) > len(other.names)
	}
}

var separatorLine = pattern(`(?i)^"?sep=([,;|\t])"?[,;\t]*\n`)

func findHeader(text string, names mapping) *header {
	separators, start := ",;\t", position{}
	if hint := separatorLine().FindStringSubmatch(text); hint != nil {
		separators, start = hint[1], position{offset: len(hint[0]), line: 1}
	}
	best := new(header)
	for _, separator := range separators {
		table := records{text: text[:min(len(text), start.offset+headerBytes)], separator: separator, at: start}
		for seen := 0; seen < headerRows; {
			cells, _, err := table.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if len(cells) == 0 {
				continue
			}
			seen++
			if candidate := (&header{names.bind(cells), separator, table.at}); candidate.beats(best) {
				best = candidate
			}
		}
	}
	return best
}

func (b *Backlog) readTable(text string, names mapping) error {
	h := findHeader(text, names)
	if err := names.check(h.columns); err != nil {
		return err
	}
	b.noteUnread(h.columns)
	// Splitting a row takes many times its size, so one that cannot be right is not tried.
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.Count(line, string(h.separator)) > maxSeparators {
			return invalid("line %d has more cells than a table can hold; check that this is the right file", number)
		}
	}
	table := records{text: text, separator: h.separator, at: h.at}
	for {
		cells, place, err := table.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(cells) == 0 || h.repeatedBy(cells):
			continue
		case len(cells) > len(h.names):
			return invalid("%s has %d cells, but the header has %d; put quotes around a cell that holds %q, or name every column", place, len(cells), len(h.names), h.separator)
		case isTotal(cells) && strings.Trim(text[table.at.offset:], ",;\t\n\" ") == "":
			b.note("%s is a total, not an issue", place)
			continue
		}
		e := entry{tracked: h.tracked}
		for i, cell := range cells {
			e.setText(h.fields[i], unguard(cell))
		}
		if _, err := b.add(place, &e); err != nil {
			return err
		}
	}
}

// repeatedBy reports whether a row is the header again, as where pages of an export were joined.
func (h *header) repeatedBy(cells []string) bool {
	return slices.EqualFunc(h.names, cells, func(name, cell string) bool {
		// A file that was appended brings its byte-order mark, which hides an opening quote.
		return squeeze(name) == squeeze(cell)
	})
}

// isTotal reports whether a row is the word Total followed only by figures.
func isTotal(cells []string) bool {
	labelled := false
	for _, cell := range cells {
		if word := squeeze(cell); word == "total" || word == "totals" || word == "grandtotal" {
			labelled = true
		} else if word != "" && (!labelled || strings.Trim(word, "0123456789") != "") {
			return false
		}
	}
	return labelled && len(cells) > 1
}

// formula matches what a spreadsheet would evaluate, behind any apostrophes that
// guard added: a text that starts with one of its own must come back with it.
var formula = pattern(`^'*(?:[\t\r]|[\s\p{Z}]*[=+\-@＝＋－＠])`)

// guard keeps a cell from being taken for a formula.
func guard(cell string) string {
	if formula().MatchString(cell) {
		return "'" + cell
	}
	return cell
}

// unguard undoes guard.
func unguard(cell string) string {
	if rest, quoted := strings.CutPrefix(cell, "'"); quoted && formula().MatchString(rest) {
		return rest
	}
	return cell
}
