package report

import (
	"cmp"
	"slices"

	"github.com/highwater-log/highwater/bench/internal/chart"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	maxDigestCharts    = 3
	maxDigestChartRows = 32
)

// digestCharts draw the figure that each part shows first. Parts that lead with the same figure of the same
// workload share a chart, since they are there to be compared. A run with nothing to compare has its time line.
func (s *summary) digestCharts(dir string) ([]picture, error) {
	type subject struct {
		headline
		workload string
	}
	var sec section
	for _, alike := range partition(s.parts(), func(part *summary) subject {
		return subject{part.shown()[0], part.groups[0].Settings["workload"]}
	}) {
		dots := s.sharedDots(alike)
		if len(dots.Rows) > 1 && slices.ContainsFunc(dots.Rows, func(r chart.Row) bool { return r.Median != 0 }) && len(sec.Charts) < maxDigestCharts {
			sec.addChart(dots.Title, dots.SVG())
		}
	}
	if len(sec.Charts) > 0 {
		return sec.Charts, nil
	}
	timeline, err := s.parts()[0].timelineSection(func(trial int) (result.Detail, error) { return result.ReadDetail(dir, trial) })
	return timeline.Charts[:min(len(timeline.Charts), 1)], err
}

// sharedDots takes whole parts for as long as they fit.
func (s *summary) sharedDots(parts []*summary) chart.Dots {
	h := parts[0].shown()[0]
	dots := chart.Dots{Title: capitalized(h.label()), Axis: h.label(), Wide: true}
	var hues []string
	if s.axis("target") >= 0 {
		hues = []string{"highwater", "kafka"} // Each has one colour on the whole page.
	}
	for _, part := range parts {
		groups := part.having(h.metric)
		// A rate that was only kept up would be a row of equal dots.
		if h.isRate() && slices.ContainsFunc(groups, func(g *group) bool { return !g.keptUp() }) {
			groups = slices.DeleteFunc(groups, (*group).keptUp)
		}
		if len(dots.Rows) > 0 && len(dots.Rows)+len(groups) > maxDigestChartRows {
			break
		}
		for _, g := range groups {
			e := g.estimate(h.metric)
			row := chart.Row{
				Label: cmp.Or(g.label, part.part), Text: g.cell(h).Text, Style: chart.Style{Colour: intern(&hues, s.hue(part, g))},
				Median: e.Median * h.scale, Low: e.Low * h.scale, High: e.High * h.scale,
			}
			if part.part != "" && g.label != "" {
				row.Label = part.part + ": " + g.label
			}
			for _, v := range evenly(slices.Sorted(slices.Values(g.samples(h.metric))), maxDots) {
				row.Samples = append(row.Samples, v*h.scale)
			}
			dots.Rows = append(dots.Rows, row)
		}
	}
	return dots
}

// hue is equal for the rows of one colour: a target where there are several, or else a part, or else a value of the middle axis.
func (s *summary) hue(part *summary, g *group) string {
	switch {
	case s.axis("target") >= 0:
		return g.Settings["target"]
	case part.part != "" || len(g.Values) == 0:
		return part.part
	}
	return g.Values[len(g.Values)/2]
}
