package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/highwater-log/highwater/bench/internal/chart"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	// Up to this many configurations have a time line each. More share charts,
	// unless they have faults, which a shared chart cannot mark.
	maxOwnTimelines, maxFaultTimelines = 12, 48
	// The most points of a line that has a chart to itself, and of one that shares it.
	maxPoints, maxSharedPoints = 120, 50
)

// trace is what a line of the time line follows.
type trace struct {
	name    string
	count   func(result.Sample) int64
	slowest func(result.Sample) time.Duration
}

var (
	sentTrace     = trace{"sent", func(s result.Sample) int64 { return s.Sent }, nil}
	failedTrace   = trace{"failed", func(s result.Sample) int64 { return s.Failed }, nil}
	ackedTrace    = trace{"acknowledged", func(s result.Sample) int64 { return s.Acked }, func(s result.Sample) time.Duration { return s.AckMax }}
	receivedTrace = trace{"read", func(s result.Sample) int64 { return s.Received }, func(s result.Sample) time.Duration { return s.EndToEndMax }}
)

// ownTraces are those of a configuration that has a chart to itself. They often coincide, so their dashes differ.
var ownTraces = []struct {
	trace
	style chart.Style
}{
	{sentTrace, chart.Style{Colour: 4}},
	{ackedTrace, chart.Style{Colour: 0}},
	{receivedTrace, chart.Style{Colour: 1, Dash: 1}},
	{failedTrace, chart.Style{Colour: 3, Dash: 2}},
}

func (s *summary) timelineSection(read detailReader) (section, error) {
	sec := section{Title: "Time line", Notes: []string{
		"For each configuration, the trial with the median throughput. The warm-up lies before 0.",
	}}
	facets := s.timelineFacets(&sec)
	for _, f := range facets {
		lines := chart.Lines{
			Title: cmp.Or(f.title, "Over time"), X: chart.Axis{Label: "time, s", Scale: chart.Snug}, Keys: f.keys,
			Panels: []chart.Panel{
				{Y: chart.Axis{Label: "records/s"}},
				{Y: chart.Axis{Label: "greatest latency, ms, log scale", Scale: chart.Log}},
			},
		}
		for _, one := range f.series {
			trial := one.groups[0].typical()
			if !trial.Valid {
				lines.Title += " (invalid)"
			}
			detail, err := read(trial.Number)
			if err != nil {
				return section{}, err
			}
			if f.heading == "" {
				drawTrial(&lines, detail)
			} else {
				drawShared(&lines, one.style, detail)
			}
		}
		sec.addLines(lines)
	}
	return sec, nil
}

// timelineFacets chooses the charts, and adds to the section's notes how to read them.
func (s *summary) timelineFacets(sec *section) []facet {
	// A trial that its faults made invalid is the one that most needs looking at.
	faulted := func(g *group) bool { return g.hasFaults() && len(g.valid)+len(g.invalid) > 0 }
	healthy := func(g *group) bool { return !g.hasFaults() && len(g.valid) > 0 }
	if len(s.where(faulted)) > 0 {
		sec.Notes = append(sec.Notes, faultMarksMeaning)
	}
	own := s.facets(s.allAxes(), 1, func(g *group) bool { return faulted(g) || healthy(g) })
	if len(s.where(healthy)) <= maxOwnTimelines {
		return sec.choose(own, maxFaultTimelines)
	}
	sec.Notes[0] += " A line follows the acknowledgements; where there are none, the consumers, or else what was sent."
	return append(
		sec.choose(s.facets(s.allAxes(), 1, faulted), maxFaultTimelines),
		sec.choose(s.facets(s.allAxes(), maxSeries, healthy), maxLineCharts)...)
}

// typical is the valid trial with the median throughput, or else the first invalid one.
func (g *group) typical() result.Trial {
	if len(g.valid) == 0 {
		return g.invalid[0]
	}
	sorted := slices.SortedStableFunc(slices.Values(g.valid), func(a, b result.Trial) int {
		return cmp.Compare(a.Figures[result.RecordsPerSecond], b.Figures[result.RecordsPerSecond])
	})
	return sorted[(len(sorted)-1)/2]
}

// drawTrial fills a chart with all that is known of one trial.
func drawTrial(lines *chart.Lines, detail result.Detail) {
	if len(detail.Faults) > 0 {
		detail.Timeline = beforeHealing(detail.Timeline)
	}
	markFaults(lines, detail.Faults)
	drawReplicas(lines, detail)
	timeline := coarsen(detail.Timeline, maxPoints)
	for _, own := range ownTraces {
		if own.draw(lines, own.style, timeline) {
			lines.Keys = append(lines.Keys, chart.Key{Style: own.style, Label: own.name})
		}
	}
}

func drawShared(lines *chart.Lines, style chart.Style, detail result.Detail) {
	timeline := coarsen(detail.Timeline, maxSharedPoints)
	for _, t := range []trace{ackedTrace, receivedTrace, sentTrace} {
		if t.draw(lines, style, timeline) {
			return
		}
	}
}

// draw adds the trace's rate and latency to the chart's two panels, unless it counted nothing.
func (t trace) draw(lines *chart.Lines, style chart.Style, timeline []result.Sample) (drawn bool) {
	if !slices.ContainsFunc(timeline, func(s result.Sample) bool { return t.count(s) > 0 }) {
		return false
	}
	var rates, latencies []chart.Point
	for _, s := range timeline {
		at := (s.At - s.Elapsed/2).Seconds()
		rates = append(rates, chart.Point{X: at, Y: float64(t.count(s)) / s.Elapsed.Seconds()})
		if t.slowest != nil {
			latencies = append(latencies, chart.Point{X: at, Y: t.slowest(s).Seconds() * 1e3})
		}
	}
	for i, points := range [][]chart.Point{rates, latencies} {
		if slices.ContainsFunc(points, func(p chart.Point) bool { return p.Y > 0 }) {
			lines.Panels[i].Lines = append(lines.Panels[i].Lines, chart.Line{Style: style, Points: points})
		}
	}
	return true
}

// coarsen joins neighbouring intervals until at most limit are left, keeping their counts and
// greatest latencies. The last is often a sliver, whose rate would be noise, so it joins the one before.
func coarsen(timeline []result.Sample, limit int) []result.Sample {
	size := (len(timeline) + limit - 1) / limit
	var joined []result.Sample
	for i, s := range timeline {
		sliver := i > 0 && i == len(timeline)-1 && s.Elapsed < timeline[i-1].Elapsed/2
		if i%size == 0 && !sliver {
			joined = append(joined, result.Sample{})
		}
		j := &joined[len(joined)-1]
		j.At, j.Elapsed = s.At, j.Elapsed+s.Elapsed
		j.Sent, j.Acked, j.Failed, j.Received = j.Sent+s.Sent, j.Acked+s.Acked, j.Failed+s.Failed, j.Received+s.Received
		j.AckMax, j.EndToEndMax = max(j.AckMax, s.AckMax), max(j.EndToEndMax, s.EndToEndMax)
	}
	return joined
}
