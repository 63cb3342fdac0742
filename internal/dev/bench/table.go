package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// samples are one figure from each run.
type samples []float64

// String gives the median, then the least and the most.
func (s samples) String() string {
	if len(s) == 0 {
		return "-"
	}
	median, decimals := s.median(), 0
	for _, below := range []float64{100, 1} {
		if median > 0 && median < below {
			decimals++
		}
	}
	return fmt.Sprintf("%.*f (%.*f–%.*f)", decimals, median, decimals, slices.Min(s), decimals, slices.Max(s))
}

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[len(s)/2] + sorted[(len(s)-1)/2]) / 2
}

// over gives the ratio of two medians.
func (s samples) over(other samples) string {
	if len(s) == 0 || len(other) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", s.median()/other.median())
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
func mebibytes(bytes uint64) float64       { return float64(bytes) / (1 << 20) }

func printHeading(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func progress(format string, values ...any) { fmt.Fprintf(os.Stderr, format+"\n", values...) }

func firstLine(err error) string {
	if err == nil {
		return "ok"
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
