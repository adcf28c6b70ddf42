package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// result is Podium's times for one piece of work, and what they are compared with.
type result struct {
	work    string
	times   samples
	against []baseline
}

// baseline is a peer, or another way of doing the work.
type baseline struct {
	name   string
	times  samples
	target target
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

func (t target) verdict(ratio float64) string {
	switch {
	case t == target{}:
		return ""
	case ratio <= t.limit:
		return t.words + ": met"
	default:
		return t.words + ": **missed**"
	}
}

// samples are the times of one piece of work. There is at least one.
type samples []time.Duration

func (s samples) median() time.Duration {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// String gives the median and the spread, in the unit that suits the median.
func (s samples) String() string {
	median := s.median()
	unit, symbol, decimals := time.Millisecond, "ms", 1
	if median >= time.Second {
		unit, symbol, decimals = time.Second, "s", 2
	}
	number := func(d time.Duration) string { return fmt.Sprintf("%.*f", decimals, float64(d)/float64(unit)) }
	if len(s) == 1 {
		return number(median) + " " + symbol
	}
	return fmt.Sprintf("%s %s (%s-%s)", number(median), symbol, number(slices.Min(s)), number(slices.Max(s)))
}

const tableHead = "| Row | Work | Podium | Against | Ratio | Target |\n|---|---|---|---|---|---|\n"

// tableLines gives a line for each comparison, or one for a result that has none.
func tableLines(row string, results []result) []string {
	var lines []string
	for _, r := range results {
		add := func(against, ratio, verdict string) {
			lines = append(lines, "| "+strings.Join([]string{row, r.work, r.times.String(), against, ratio, verdict}, " | ")+" |\n")
		}
		if len(r.against) == 0 {
			add("", "", "")
		}
		for _, b := range r.against {
			ratio := float64(r.times.median()) / float64(b.times.median())
			add(b.name+": "+b.times.String(), ratioWords(ratio), b.target.verdict(ratio))
		}
	}
	return lines
}

func ratioWords(ratio float64) string {
	if ratio < 1 {
		return fmt.Sprintf("%.2f× faster", 1/ratio)
	}
	return fmt.Sprintf("%.2f× as long", ratio)
}
