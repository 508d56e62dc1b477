package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/predict"
	"github.com/highwater-log/highwater/bench/internal/sheet"
	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

// summary is a run with its trials gathered by configuration.
type summary struct {
	*result.Run
	groups []group
	part   string // its name, if this is the view of one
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
	if run.Search != nil {
		s.sortByRate()
	}
	return s
}

// sortByRate orders the configurations of a search, which are stored as they were tried. Rate is the last axis.
func (s *summary) sortByRate() {
	load := func(g group) float64 {
		if rate, paced := g.offered(); paced {
			return rate
		}
		return math.Inf(1)
	}
	others := s.allAxes()[:max(len(s.Suite.Sweep)-1, 0)]
	searches := partition(s.groups, func(g group) string { return g.key(others) })
	for _, tried := range searches {
		slices.SortStableFunc(tried, func(a, b group) int { return cmp.Compare(load(a), load(b)) })
	}
	s.groups = slices.Concat(searches...)
}

// samples are a metric's figures in the valid trials.
func (g *group) samples(metric result.Metric) (samples []float64) {
	for _, t := range g.valid {
		if v, ok := predict.Figure(t, metric); ok {
			samples = append(samples, v)
		}
	}
	return samples
}

// estimate is the median of a metric over the valid trials.
func (g *group) estimate(metric result.Metric) stats.Estimate { return stats.Median(g.samples(metric)) }

// swamped reports whether the metric is a latency that only measures how long a queue had to grow.
func (g *group) swamped(metric result.Metric) bool { return predict.Swamped(g.valid, metric) }

func (g *group) allInvalid() bool { return len(g.valid) == 0 && len(g.invalid) > 0 }

// comparable reports whether there are figures of the metric that mean what its name says.
func (g *group) comparable(metric result.Metric) bool {
	return len(g.samples(metric)) > 0 && !g.swamped(metric)
}

// streams reports whether records were written and read at once, as opposed to a log being filled first.
func (g *group) streams() bool { return cmp.Or(g.Settings["workload"], "stream") == "stream" }

// offered is the fixed rate in records per second, if there is one.
func (g *group) offered() (rate float64, paced bool) {
	rate, err := strconv.ParseFloat(g.Settings["rate"], 64)
	return rate, err == nil && g.streams()
}

func (g *group) paced() bool {
	_, paced := g.offered()
	return paced
}

// keptUp reports whether the throughput only repeats the rate that was offered.
func (g *group) keptUp() bool {
	rate, paced := g.offered()
	return paced && !g.marked(result.Saturated) && g.estimate(result.RecordsPerSecond).Median >= 0.95*rate
}

// where lists the configurations that match.
func (s *summary) where(matches func(*group) bool) (groups []*group) {
	for i := range s.groups {
		if matches(&s.groups[i]) {
			groups = append(groups, &s.groups[i])
		}
	}
	return groups
}

func (s *summary) having(metric result.Metric) []*group {
	return s.where(func(g *group) bool { return g.comparable(metric) })
}

// seeks reports whether the run only read at random offsets, where reads count and not bytes.
func (s *summary) seeks() bool {
	return len(s.where(func(g *group) bool { return g.Settings["workload"] != "seek" })) == 0
}

// total sums a count over the valid trials.
func (g *group) total(metric result.Metric) (sum float64) {
	for _, t := range g.valid {
		sum += t.Figures[metric]
	}
	return sum
}

func (g *group) marked(mark result.Mark) bool { return predict.Marked(g.valid, mark) }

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
