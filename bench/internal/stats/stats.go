// Package stats turns repeated trials into estimates and verdicts. A trial is
// one sample. A median assumes nothing about how samples are distributed; a
// comparison assumes that their logarithms are roughly normal.
package stats

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

const (
	// Confidence is the least probability with which an interval covers the true median.
	Confidence = 0.95
	// MinSamples is the fewest samples whose order statistics reach Confidence:
	// all of five fall on one side of the median one time in sixteen.
	MinSamples = 6
	// minBeyond is how many observations must exceed a percentile for it to say
	// more than the maximum does.
	minBeyond = 5
)

// Estimate is a median with its confidence interval.
type Estimate struct {
	Samples   int
	Median    float64
	Low, High float64 // meaningful only if HasInterval
}

// Median estimates the median of the population that samples came from.
func Median(samples []float64) Estimate {
	if len(samples) == 0 {
		return Estimate{}
	}
	sample := benchmath.NewSample(slices.Clone(samples), &benchmath.DefaultThresholds)
	summary := benchmath.AssumeNothing.Summary(sample, Confidence)
	e := Estimate{Samples: len(samples), Median: summary.Center}
	if e.HasInterval() {
		e.Low, e.High = summary.Lo, summary.Hi
	}
	return e
}

// Exists reports whether there was anything to estimate from.
func (e Estimate) Exists() bool { return e.Samples > 0 }

// HasInterval reports whether there were enough samples for Low and High.
func (e Estimate) HasInterval() bool { return e.Samples >= MinSamples }

// Spread is the distance from the median to the farther end of the interval,
// as a share of the median. It is infinite if only the median is zero.
func (e Estimate) Spread() float64 {
	distance := max(e.High-e.Median, e.Median-e.Low)
	if distance == 0 {
		return 0
	}
	return distance / math.Abs(e.Median)
}

// Supports reports whether enough of so many observations lie beyond the
// percentile (0 to 100) for it to be shown.
func Supports(observations, percentile float64) bool {
	return math.Round(observations*(100-percentile)) >= 100*minBeyond
}
