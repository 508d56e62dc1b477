package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/sheet"
	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

// summary is a run with its trials gathered by configuration.
type summary struct {
	*result.Run
	groups []group
}

// group is one configuration and its trials.
type group struct {
	result.Configuration
	number         int
	label          string // as in "acks=1 rate=max"
	valid, invalid []result.Trial
}

func summarize(run *result.Run) *summary {
	s := &summary{Run: run}
	for i, c := range run.Configurations {
		s.groups = append(s.groups, group{Configuration: c, number: i + 1, label: run.Label(i + 1)})
	}
	for _, t := range run.Trials {
		g := &s.groups[t.Configuration-1]
		if t.Valid {
			g.valid = append(g.valid, t)
		} else {
			g.invalid = append(g.invalid, t)
		}
	}
	return s
}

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

// figure returns a trial's figure, unless it is a percentile with too few records beyond it.
func figure(t result.Trial, metric result.Metric) (float64, bool) {
	v, ok := t.Figures[metric]
	if p, isPercentile := percentiles[metric]; isPercentile {
		if samples, known := t.Figures[p.samples]; known && !stats.Supports(samples, p.rank) {
			return 0, false
		}
	}
	return v, ok
}

// estimate is the median of a metric over the valid trials.
func (g *group) estimate(metric result.Metric) stats.Estimate {
	var samples []float64
	for _, t := range g.valid {
		if v, ok := figure(t, metric); ok {
			samples = append(samples, v)
		}
	}
	return stats.Median(samples)
}

// total sums a count over the valid trials.
func (g *group) total(metric result.Metric) (sum float64) {
	for _, t := range g.valid {
		sum += t.Figures[metric]
	}
	return sum
}

// marked reports whether at least half of the valid trials carry the mark, so that it bears on their median.
func (g *group) marked(mark result.Mark) bool {
	count := 0
	for _, t := range g.valid {
		if slices.Contains(t.Marks, mark) {
			count++
		}
	}
	return count > 0 && 2*count >= len(g.valid)
}

func (g *group) marks() []string {
	var marks []string
	for _, mark := range []result.Mark{result.Saturated, result.GeneratorBound} {
		if g.marked(mark) {
			marks = append(marks, string(mark))
		}
	}
	return marks
}

func (s *summary) csv() ([]byte, error) {
	header := append(s.AxisColumns(), "configuration", "valid_trials", "invalid_trials", "marks")
	for _, metric := range result.Metrics() {
		header = append(header, string(metric), string(metric)+"_low", string(metric)+"_high")
	}
	rows := [][]string{header}
	for _, g := range s.groups {
		row := slices.Concat(g.Values, []string{
			strconv.Itoa(g.number), strconv.Itoa(len(g.valid)), strconv.Itoa(len(g.invalid)), strings.Join(g.marks(), " "),
		})
		for _, metric := range result.Metrics() {
			var median, low, high string
			e := g.estimate(metric)
			if e.Exists() {
				median = sheet.Number(e.Median)
			}
			if e.HasInterval() {
				low, high = sheet.Number(e.Low), sheet.Number(e.High)
			}
			row = append(row, median, low, high)
		}
		rows = append(rows, row)
	}
	return sheet.Encode(rows...), nil
}
