package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/highwater-log/highwater/bench/internal/chart"
	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	// Rows need no colours to stay apart, so a chart holds more of them than of lines.
	maxRows = 25
	// The most charts of one figure. They keep the page and the folder small, whatever was swept.
	maxDotCharts, maxLineCharts = 10, 4
	// Of more trials than this, a row shows that many, spread evenly from the least to the greatest.
	maxDots = 24
)

// detailReader loads what lies behind a trial's row.
type detailReader func(trial int) (result.Detail, error)

// choose keeps at most limit facets, spread evenly from the first to the last, and says so if it drops any.
func (sec *section) choose(facets []facet, limit int) []facet {
	if len(facets) > limit {
		intern(&sec.Notes, "The sweep is too large to draw whole, so these charts are an even selection. The tables have every configuration.")
	}
	return evenly(facets, limit)
}

func evenly[T any](items []T, limit int) []T {
	if len(items) <= limit {
		return items
	}
	chosen := make([]T, limit)
	for i := range chosen {
		chosen[i] = items[i*(len(items)-1)/(limit-1)]
	}
	return chosen
}

const dotsMeaning = "A diamond is a trial, the upright line their median, and the band its 95% interval."

func (s *summary) throughputSection() section {
	sec := section{Title: "Throughput", Notes: []string{dotsMeaning}}
	for _, h := range s.telling() {
		if h.isRate() || h == drained {
			s.addDots(&sec, h)
		}
	}
	return sec
}

func (s *summary) cpuSection() section {
	sec := section{Title: "CPU per GB", Notes: []string{"CPU seconds of all nodes together, for each GB of record values. " + dotsMeaning}}
	s.addDots(&sec, brokerCPU)
	return sec
}

func (s *summary) addDots(sec *section, h headline) {
	// Charts of the same rate share a scale.
	greatest := map[string]float64{}
	for _, g := range s.having(h.metric) {
		greatest[g.Settings["rate"]] = max(greatest[g.Settings["rate"]], slices.Max(g.samples(h.metric)))
	}
	if len(greatest) == 0 {
		return
	}
	facets := s.facets(s.allAxes(), maxSeries, anyGroup)
	if len(facets) > maxDotCharts {
		facets = s.facets(s.allAxes(), maxRows, anyGroup)
	}
	for _, f := range sec.choose(facets, maxDotCharts) {
		dots := chart.Dots{Title: f.titled(h.title), Heading: f.heading, Axis: h.label()}
		for _, one := range f.series {
			g := one.groups[0]
			e := g.estimate(h.metric)
			dots.Reach = max(dots.Reach, greatest[g.Settings["rate"]]*h.scale)
			row := chart.Row{
				Label: one.label, Style: one.style, Text: g.cell(h).Text,
				Median: e.Median * h.scale, Low: e.Low * h.scale, High: e.High * h.scale,
			}
			for _, v := range evenly(slices.Sorted(slices.Values(g.samples(h.metric))), maxDots) {
				row.Samples = append(row.Samples, v*h.scale)
			}
			dots.Rows = append(dots.Rows, row)
		}
		sec.addChart(dots.Title, dots.SVG())
	}
}

// latencyKind is a series of latencies, with the metrics that are drawn from it.
type latencyKind struct {
	series   result.Series
	name     string
	p50, p99 headline
}

func (s *summary) latencyKinds() []latencyKind {
	kinds := []latencyKind{
		{result.AckLatency, "ack latency", ackP50, ackP99},
		{result.EndToEndLatency, "end-to-end latency", endToEndP50, endToEndP99},
	}
	if s.seeks() {
		kinds = []latencyKind{{result.EndToEndLatency, "time of a read", readP50, readP99}}
	}
	return slices.DeleteFunc(kinds, func(kind latencyKind) bool { return !s.wants(kind) })
}

func (s *summary) percentileSection(read detailReader) (section, error) {
	sec := section{Title: "Latency by percentile", Notes: []string{
		"The histograms of all valid trials, merged. A curve ends where fewer than five records lie beyond it.",
	}}
	for _, kind := range s.latencyKinds() {
		facets := s.facets(s.allAxes(), maxSeries, func(g *group) bool { return g.comparable(kind.p50.metric) })
		for _, f := range sec.choose(facets, maxLineCharts) {
			panel := chart.Panel{Y: chart.Axis{Label: "ms, log scale", Scale: chart.Log}}
			for _, one := range f.series {
				merged, err := one.groups[0].histogram(kind.series, read)
				if err != nil {
					return section{}, err
				}
				if points := percentileCurve(merged); len(points) > 0 {
					panel.Lines = append(panel.Lines, chart.Line{Style: one.style, Points: points})
				}
			}
			sec.addLines(chart.Lines{
				Title: f.titled(kind.name), X: chart.Axis{Label: "percentile, %", Scale: chart.Nines}, Panels: []chart.Panel{panel}, Keys: f.keys,
			})
		}
	}
	return sec, nil
}

// histogram merges a series over the valid trials. It is nil if none has it.
func (g *group) histogram(series result.Series, read detailReader) (merged *hdrhistogram.Histogram, _ error) {
	for _, t := range g.valid {
		detail, err := read(t.Number)
		if err != nil {
			return nil, err
		}
		if h := detail.Latency[series]; merged == nil {
			merged = h
		} else if h != nil && merged.Merge(h) > 0 {
			return nil, fmt.Errorf("%w: the %s histogram of trial %d has another range than the first", result.ErrDamaged, series, t.Number)
		}
	}
	return merged, nil
}

// percentileCurve is in nines and milliseconds, as far out as the histogram supports.
func percentileCurve(h *hdrhistogram.Histogram) (points []chart.Point) {
	const stepsPerNine = 10
	for step := 1; h != nil; step++ {
		nines := float64(step) / stepsPerNine
		percentile := 100 - 100*math.Pow(10, -nines)
		if !stats.Supports(float64(h.TotalCount()), percentile) {
			break
		}
		points = append(points, chart.Point{X: nines, Y: float64(h.ValueAtPercentile(percentile)) / 1e6})
	}
	return points
}

// loadSection needs at least two fixed rates.
func (s *summary) loadSection() section {
	sec := section{Title: "Latency against offered load", Notes: []string{
		"Medians over repeats, with their 95% intervals. A rate that was not achieved has no point, so a line ends where its cluster saturates.",
	}}
	rate := s.axis("rate")
	if rate < 0 || len(splitBy(s.where((*group).paced), []int{rate})) < 2 {
		return sec
	}
	others := slices.Delete(s.allAxes(), rate, rate+1)
	for _, kind := range s.latencyKinds() {
		shown := func(g *group) bool { return g.paced() && g.comparable(kind.p50.metric) }
		for _, f := range sec.choose(s.facets(others, maxSeries, shown), maxLineCharts) {
			sec.addLines(chart.Lines{
				Title: f.titled(kind.name), X: loadAxis(s.where(shown)), Keys: f.keys,
				Panels: []chart.Panel{f.loadPanel(kind.p50), f.loadPanel(kind.p99)},
			})
		}
	}
	return sec
}

// loadAxis is logarithmic if the low rates would otherwise crowd together.
func loadAxis(paced []*group) chart.Axis {
	least, most := math.Inf(1), 0.0
	for _, g := range paced {
		rate, _ := g.offered()
		least, most = min(least, rate), max(most, rate)
	}
	if most > 20*least {
		return chart.Axis{Label: "offered load, records/s, log scale", Scale: chart.Log}
	}
	return chart.Axis{Label: "offered load, records/s"}
}

func (f facet) loadPanel(h headline) chart.Panel {
	panel := chart.Panel{Y: chart.Axis{Label: h.title + ", ms, log scale", Scale: chart.Log}}
	for _, one := range f.series {
		line := chart.Line{Style: one.style, Dotted: true}
		for _, g := range one.groups {
			if e := g.estimate(h.metric); e.Exists() {
				rate, _ := g.offered()
				line.Points = append(line.Points, chart.Point{X: rate, Y: e.Median * h.scale, Low: e.Low * h.scale, High: e.High * h.scale})
			}
		}
		slices.SortStableFunc(line.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
		if len(line.Points) > 0 {
			panel.Lines = append(panel.Lines, line)
		}
	}
	return panel
}

// addLines leaves out empty panels, and the chart if it has no others.
func (sec *section) addLines(lines chart.Lines) {
	lines.Panels = slices.DeleteFunc(lines.Panels, func(p chart.Panel) bool { return len(p.Lines) == 0 })
	if len(lines.Panels) > 0 {
		sec.addChart(lines.Title, lines.SVG())
	}
}
