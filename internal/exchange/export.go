package exchange

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
)

// Export writes the issues in a state, or all of them, in a form that Read takes back.
func Export(out io.Writer, p *project.Project, format string, state model.State) error {
	var write func(io.Writer, []*board.Card) error
	named := Format(strings.ToLower(format))
	switch named {
	case JSON:
		write = writeJSON
	case CSV:
		write = writeCSV
	case Markdown, "md":
		write = writeMarkdown
	default:
		return invalid("unknown format %q; use json, csv or markdown", format)
	}
	cards, err := board.List(p, state, named == JSON)
	if err != nil {
		return err
	}
	// An import would make the tries at an issue its tasks.
	return write(out, slices.DeleteFunc(cards, func(card *board.Card) bool { return card.Role == "try" }))
}

func writeJSON(out io.Writer, cards []*board.Card) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(cards)
}

// column is a field that CSV and Markdown write under a name, beside the title and description.
type column struct{ name, value string }

func columnsOf(card *board.Card) []column {
	priority := ""
	if card.Priority != nil {
		priority = strconv.Itoa(*card.Priority)
	}
	text := func(optional *string) string {
		if optional == nil {
			return ""
		}
		return *optional
	}
	return []column{
		{"ID", card.Identifier}, {"Status", string(card.State)}, {"Type", string(card.Type)}, {"Priority", priority},
		{"Labels", strings.Join(card.Labels, ", ")}, {"Assignee", text(card.Assignee)}, {"Parent", text(card.Parent)},
		{"Blocked by", strings.Join(card.BlockedBy, ", ")}, {"Created", card.CreatedAt.Format(time.RFC3339Nano)},
	}
}

func writeCSV(out io.Writer, cards []*board.Card) error {
	table := csv.NewWriter(out)
	write := func(card *board.Card, cell func(column) string) error {
		fields := columnsOf(card)
		cells := []string{cell(fields[0]), cell(column{"Title", card.Title})}
		for _, f := range fields[1:] {
			cells = append(cells, cell(f))
		}
		return table.Write(append(cells, cell(column{"Description", card.Description})))
	}
	if err := write(new(board.Card), func(c column) string { return c.name }); err != nil {
		return err
	}
	for _, card := range cards {
		if err := write(card, func(c column) string { return guard(c.value) }); err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

func writeMarkdown(out io.Writer, cards []*board.Card) error {
	if _, err := io.WriteString(out, "# Issues\n"); err != nil {
		return err
	}
	for _, card := range cards {
		box := "[ ]"
		if card.State.Closed() {
			box = "[x]"
		}
		lines := []string{"", "- " + box + " " + card.Title}
		for _, c := range columnsOf(card) {
			if c.value != "" && (c.name != "Type" || card.Type != model.Code) {
				lines = append(lines, "  - "+c.name+": "+c.value)
			}
		}
		if card.Description != "" {
			lines = append(lines, "")
			// A lone CR ends a line too, and what follows it must stay inside the quote.
			for line := range strings.SplitSeq(strings.ReplaceAll(card.Description, "\r", "\n"), "\n") {
				if line != "" {
					line = " " + line
				}
				lines = append(lines, "  >"+line)
			}
		}
		if _, err := io.WriteString(out, strings.Join(lines, "\n")+"\n"); err != nil {
			return err
		}
	}
	return nil
}
