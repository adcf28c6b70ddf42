package tui

// far is a move that reaches either end of anything.
const far = 1 << 30

// motion is how many rows a key moves by, or 0.
func motion(key string, height int) int {
	switch key {
	case "down", "j":
		return 1
	case "up", "k":
		return -1
	case "pgdown", "space", "ctrl+f":
		return max(1, height-1)
	case "pgup", "b", "ctrl+b":
		return -max(1, height-1)
	case "end", "G":
		return far
	case "home", "g":
		return -far
	default:
		return 0
	}
}

// clampTop keeps a window of some height over so many rows.
func clampTop(top, rows, height int) int { return max(0, min(top, rows-height)) }

// topShowing moves such a window as little as it takes to show a row, with its neighbours if there is room.
func topShowing(row, top, rows, height int) int {
	margin := min(2, (height-1)/2)
	return clampTop(min(max(top, row+margin+1-height), row-margin), rows, height)
}

// window is the rows in it.
func window[T any](rows []T, top, height int) []T {
	return rows[min(top, len(rows)):min(top+max(0, height), len(rows))]
}

// sheet is text that scrolls.
type sheet struct {
	lines []line
	top   int
}

func (s *sheet) set(lines []line, height int) {
	s.lines, s.top = lines, clampTop(s.top, len(lines), height)
}

func (s *sheet) move(by, height int) { s.top = clampTop(s.top+by, len(s.lines), height) }

func (s *sheet) visible(height int) []line { return window(s.lines, s.top, height) }
