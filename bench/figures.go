package main

import (
	"fmt"
	"slices"
	"time"
)

// figures are the measurements of one thing: samples, sizes, shares or counts. There is at least one, and less is better.
type figures interface {
	// String gives the median and the spread.
	fmt.Stringer
	median() float64
	worst() float64
	// ratioWords says how a median compares with another of its kind.
	ratioWords(ratio float64) string
}

// series is figures that can be pooled.
type series[Value any] interface {
	~[]Value
	figures
}

// samples are times.
type samples []time.Duration

func (s samples) median() float64               { return median(s) }
func (s samples) worst() float64                { return float64(slices.Max(s)) }
func (samples) ratioWords(ratio float64) string { return ratioWords(ratio, "faster", "as long") }

func (s samples) String() string {
	if s.median() < float64(time.Millisecond) {
		return spread(s, time.Millisecond, "%.2f", " ms")
	}
	if s.median() >= float64(time.Second) {
		return spread(s, time.Second, "%.2f", " s")
	}
	return spread(s, time.Millisecond, "%.1f", " ms")
}

// size is an amount of memory, in bytes.
type size int64

const (
	kibibyte size = 1 << 10
	mebibyte size = 1 << 20
)

type sizes []size

func (s sizes) median() float64               { return median(s) }
func (s sizes) worst() float64                { return float64(slices.Max(s)) }
func (sizes) ratioWords(ratio float64) string { return ratioWords(ratio, "smaller", "as large") }
func (s sizes) String() string                { return spread(s, mebibyte, "%.1f", " MiB") }

// share is of one processor core, in millionths.
type share int64

const percent share = 10_000

type shares []share

func (s shares) median() float64               { return median(s) }
func (s shares) worst() float64                { return float64(slices.Max(s)) }
func (shares) ratioWords(ratio float64) string { return ratioWords(ratio, "less", "as much") }
func (s shares) String() string                { return spread(s, percent, "%.3f", "%") }

// counts are of faults. They have no ratio, since they should be zero.
type counts []int

func (c counts) median() float64         { return median(c) }
func (c counts) worst() float64          { return float64(slices.Max(c)) }
func (counts) ratioWords(float64) string { return "" }
func (c counts) String() string          { return spread(c, 1, "%g", "") }

type number interface{ ~int | ~int64 }

func median[N number](values []N) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return float64(sorted[(len(values)-1)/2]+sorted[len(values)/2]) / 2
}

func spread[N number](values []N, unit N, format, symbol string) string {
	text := func(value float64) string { return fmt.Sprintf(format, value/float64(unit)) }
	middle := text(median(values)) + symbol
	if len(values) == 1 {
		return middle
	}
	return fmt.Sprintf("%s (%s-%s)", middle, text(float64(slices.Min(values))), text(float64(slices.Max(values))))
}

func ratioWords(ratio float64, less, more string) string {
	if ratio < 1 {
		return fmt.Sprintf("%.2f× %s", 1/ratio, less)
	}
	return fmt.Sprintf("%.2f× %s", ratio, more)
}
