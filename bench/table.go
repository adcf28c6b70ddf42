package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// result is Podium's figures for one piece of work, and what they are compared with.
type result struct {
	work    string
	figures figures
	ceiling ceiling
	against []baseline
}

// baseline is a peer, or another way of doing the work. Its figures are of the same kind as the result's.
type baseline struct {
	name    string
	figures figures
	target  target
}

// target bounds Podium's median as a multiple of a baseline's. The zero value is no target.
type target struct {
	limit float64
	words string
}

var noSlower = target{limit: 1, words: "no slower"}

func timesFaster(n float64) target {
	return target{limit: 1 / n, words: fmt.Sprintf("%g× faster", n)}
}

func atMostTimes(n float64) target {
	return target{limit: n, words: fmt.Sprintf("at most %g× as long", n)}
}

func (t target) verdict(ratio float64) string { return verdict(t.words, ratio <= t.limit) }

// ceiling bounds the worst of Podium's figures, with or without a peer. The zero value is no ceiling.
type ceiling struct {
	limit float64
	words string
}

var none = ceiling{limit: 0, words: "none"}

func atMostSize(limit size) ceiling {
	return ceiling{limit: float64(limit), words: fmt.Sprintf("at most %g MiB", float64(limit)/float64(mebibyte))}
}

func atMostShare(percents float64) ceiling {
	return ceiling{limit: percents * float64(percent), words: fmt.Sprintf("at most %g%%", percents)}
}

func atMostTime(limit time.Duration) ceiling {
	return ceiling{limit: float64(limit), words: "at most " + limit.String()}
}

func (c ceiling) verdict(f figures) string { return verdict(c.words, f.worst() <= c.limit) }

func verdict(words string, met bool) string {
	switch {
	case words == "":
		return ""
	case met:
		return words + ": met"
	default:
		return words + ": **missed**"
	}
}

const tableHead = "| Row | Work | Podium | Against | Ratio | Target |\n|---|---|---|---|---|---|\n"

// tableLines gives a line for each comparison, or one for a result that has none.
func tableLines(row string, results []result) []string {
	var lines []string
	for _, r := range results {
		add := func(against, ratio, verdict string) {
			verdicts := slices.DeleteFunc([]string{verdict, r.ceiling.verdict(r.figures)}, func(v string) bool { return v == "" })
			lines = append(lines, "| "+strings.Join([]string{row, r.work, r.figures.String(), against, ratio, strings.Join(verdicts, "; ")}, " | ")+" |\n")
		}
		if len(r.against) == 0 {
			add("", "", "")
		}
		for _, b := range r.against {
			ratio := r.figures.median() / b.figures.median()
			add(b.name+": "+b.figures.String(), r.figures.ratioWords(ratio), b.target.verdict(ratio))
		}
	}
	return lines
}
