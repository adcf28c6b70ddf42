package tui

import (
	"cmp"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/words"
)

// longestText is how much of a description, comment or draft is shown.
const longestText = 128 << 10

func document(text, otherwise string, width int) []line {
	if text == "" {
		return prose(words.Dim(otherwise), width)
	}
	return prose(words.Text{Text: model.Clip(text, longestText)}, width)
}

func summary(w *work, standing *control.Standing, width int) []line {
	lines := prose(why(standing), width)
	if standing.Next != "" {
		lines = append(lines, prose(words.Dim("Next: "+standing.Next), width)...)
	}
	for _, concern := range w.Change.Concerns {
		lines = append(lines, prose(words.Warn("Look closer: it "+concern), width)...)
	}
	section := func(title, text string) {
		if text != "" {
			lines = append(append(lines, "", " "+bold.of(title)), document(text, "", width)...)
		}
	}
	if w.Members != nil {
		lines = append(lines, teamLines(w.Members, width)...)
	}
	if w.Type != model.Research {
		section("The agent's last word", w.Summary)
		section("Text of its pull request", w.Draft)
	}
	if w.Pull != nil {
		section("Pull request", w.Pull.URL+" ("+w.Pull.Standing()+")")
	}
	section("Description", w.Description)
	section("Blocked by", model.Some(w.BlockedBy))
	section("Labels", model.Some(w.Labels))
	if len(w.whole) > 0 {
		lines = append(lines, "", " "+bold.of("Files")+"  "+dim.of("on "+*cmp.Or(w.Branch, new(string))))
		for _, f := range w.whole {
			lines = append(lines, spread(" "+plain.of(f.Path)+"  "+dim.of(f.Note), f.size(), width))
		}
	}
	for _, comment := range w.Comments {
		section(comment.Author+" wrote", comment.Body)
	}
	return lines
}
