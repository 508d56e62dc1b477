package chart

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Scale is how values are spread along an axis.
type Scale int

const (
	// Linear always includes zero.
	Linear Scale = iota
	// Log leaves out values that are not positive.
	Log
	// Nines takes percentiles as their number of nines: 2 is the 99th, 3 the 99.9th.
	Nines
	// Snug is linear, and ends where the values do.
	Snug
)

// Axis is a scale with a label, which should name the unit.
type Axis struct {
	Label string
	Scale Scale
}

func (s Scale) holds(v float64) bool {
	return !math.IsNaN(v) && !math.IsInf(v, 0) && (s != Log || v > 0)
}

// span is the range of some values. The zero value is empty.
type span struct {
	low, high float64
	filled    bool
}

func (r *span) add(s Scale, values ...float64) {
	for _, v := range values {
		if !s.holds(v) {
			continue
		}
		if !r.filled {
			*r = span{v, v, true}
		}
		r.low, r.high = min(r.low, v), max(r.high, v)
	}
}

// apply makes the axis cover the range, and end on round numbers.
func (s Scale) apply(axis *plot.Axis, r span) {
	var ticks []plot.Tick
	switch s {
	case Log:
		axis.Scale = plot.LogScale{}
		axis.Min, axis.Max, ticks = logTicks(r)
	case Nines:
		axis.Min, axis.Max, ticks = nineTicks(r)
	default:
		axis.Min, axis.Max, ticks = linearTicks(r, s == Snug)
	}
	axis.Tick.Marker = plot.ConstantTicks(ticks)
}

func tick(v float64) plot.Tick {
	label := strconv.FormatFloat(v, 'g', 6, 64)
	if v >= 1e4 {
		scaled, prefix := humanize.ComputeSI(v)
		label = strconv.FormatFloat(scaled, 'g', 6, 64) + prefix
	}
	return plot.Tick{Value: v, Label: label}
}

// roundNumber is the nth of ... 0.5, 1, 2, 5, 10 ..., where 1 is the 0th.
func roundNumber(n int) float64 {
	decade := int(math.Floor(float64(n) / 3))
	return [...]float64{1, 2, 5}[n-3*decade] * math.Pow10(decade)
}

// roundAbove finds the least round number that is at least v.
func roundAbove(v float64) int {
	n := 3 * int(math.Floor(math.Log10(v)))
	for roundNumber(n) < v {
		n++
	}
	return n
}

func linearTicks(r span, snug bool) (low, high float64, ticks []plot.Tick) {
	low, high = min(r.low, 0), max(r.high, 0)
	if low == high {
		high = 1
	}
	step := roundNumber(roundAbove((high - low) / 6))
	if !snug {
		low, high = step*math.Floor(low/step), step*math.Ceil(high/step)
	}
	for n := int(math.Ceil(low / step)); float64(n)*step <= high+step/1e6; n++ {
		ticks = append(ticks, tick(min(float64(n)*step, high)))
	}
	return low, high, ticks
}

func logTicks(r span) (low, high float64, ticks []plot.Tick) {
	if !r.filled {
		r = span{low: 1, high: 10}
	}
	first, last := roundAbove(r.low)-1, roundAbove(r.high)
	for n := first; n <= last; n++ {
		if last-first <= 7 || n%3 == 0 {
			ticks = append(ticks, tick(roundNumber(n)))
		}
	}
	return roundNumber(first), roundNumber(last), ticks
}

func nineTicks(r span) (low, high float64, ticks []plot.Tick) {
	high = max(r.high, 1)
	ticks = []plot.Tick{{Value: math.Log10(2), Label: "50"}}
	for nines := 1; float64(nines) <= high; nines++ {
		if high < 6 || nines%2 == 0 {
			label := strconv.FormatFloat(100-math.Pow10(2-nines), 'f', max(nines-2, 0), 64)
			ticks = append(ticks, plot.Tick{Value: float64(nines), Label: label})
		}
	}
	return 0, high, ticks
}

// painter draws within a plot's axes.
type painter func(draw.Canvas, *plot.Plot)

func (paint painter) Plot(c draw.Canvas, p *plot.Plot) { paint(c, p) }

// newPlot has a faint grid in place of axis lines and tick marks.
func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = small.Font, small.Font
		axis.Width, axis.Tick.Width, axis.Tick.Length, axis.Padding, axis.Label.Padding = 0, 0, 0, 3, 3
	}
	return p
}

func paintGrid(c draw.Canvas, p *plot.Plot, horizontal bool) {
	x, y := p.Transforms(&c)
	var grid vg.Path
	for _, t := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
		grid.Move(vg.Point{X: x(t.Value), Y: c.Min.Y})
		grid.Line(vg.Point{X: x(t.Value), Y: c.Max.Y})
	}
	if horizontal {
		for _, t := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
			grid.Move(vg.Point{X: c.Min.X, Y: y(t.Value)})
			grid.Line(vg.Point{X: c.Max.X, Y: y(t.Value)})
		}
	}
	c.SetLineStyle(rule(0.13))
	c.Stroke(grid)
}
