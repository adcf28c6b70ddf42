package tui

import (
	"strings"

	"podium/internal/team"
	"podium/internal/words"
)

// teamLines shows a team's phase, its tasks with each set in under those that it waits for, and its workers.
func teamLines(s *team.Status, width int) []line {
	heading := " " + bold.of("Team "+s.Name) + "  " + toned(words.InState(s.State, words.TeamPhase(s.Phase)))
	if s.Rivals {
		heading = " " + bold.of("Tries")
	}
	lines := []line{"", heading}
	for _, row := range team.Outline(s.Tasks) {
		task := row.Task
		left := " " + spaces(2*min(row.Depth, 8)) + plain.of(task.Identifier+" "+words.OneLine(task.Subject))
		if len(task.BlockedBy) > 0 {
			left += dim.of("  ← " + strings.Join(task.BlockedBy, ", "))
		}
		lines = append(lines, spread(left, toned(words.Task(task.Status, s.Rivals))+" ", width))
	}
	if len(s.Workers) > 0 {
		lines = append(lines, "", " "+bold.of("Workers")+"  "+dim.of(s.Attach))
	}
	for _, w := range s.Workers {
		lines = append(lines, (" " + plain.of(w.Name+"  "+strings.TrimSpace(string(w.Status)+" "+w.Task)) + "  " + toned(words.Warn(words.OneLine(w.NeedsPerson)))).clip(width))
	}
	return lines
}
