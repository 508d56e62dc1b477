package predict

import (
	"slices"

	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

var percentiles = map[result.Metric]struct {
	rank    float64
	samples result.Metric
}{
	result.AckP50:       {50, result.AckSamples},
	result.AckP99:       {99, result.AckSamples},
	result.AckP999:      {99.9, result.AckSamples},
	result.EndToEndP50:  {50, result.EndToEndSamples},
	result.EndToEndP99:  {99, result.EndToEndSamples},
	result.EndToEndP999: {99.9, result.EndToEndSamples},
}

// Figure returns a trial's figure, unless it is a percentile with too few records beyond it.
func Figure(t result.Trial, metric result.Metric) (float64, bool) {
	v, ok := t.Figures[metric]
	if p, isPercentile := percentiles[metric]; isPercentile {
		if samples, known := t.Figures[p.samples]; known && !stats.Supports(samples, p.rank) {
			return 0, false
		}
	}
	return v, ok
}

// Swamped reports whether, in these trials, the metric is a latency that only measures how long a queue had to grow.
func Swamped(trials []result.Trial, metric result.Metric) bool {
	_, isPercentile := percentiles[metric]
	return (isPercentile || metric == result.AckMax || metric == result.EndToEndMax) && Marked(trials, result.Saturated)
}

// Marked reports whether at least half of the trials carry the mark, so that it bears on their median.
func Marked(trials []result.Trial, mark result.Mark) bool {
	count := 0
	for _, t := range trials {
		if slices.Contains(t.Marks, mark) {
			count++
		}
	}
	return count > 0 && 2*count >= len(trials)
}
