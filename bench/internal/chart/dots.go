package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	rowHeight   vg.Length = 21
	axisHeight  vg.Length = 34 // of the ticks and the label beneath a plot
	maxRowLabel vg.Length = 130
)

// Dots shows one figure for several things: each sample, their median and its interval.
type Dots struct {
	Title   string
	Heading string  // says what the rows' labels are
	Axis    string  // the figure and its unit
	Reach   float64 // the axis goes at least this far, so that charts can share a scale
	Rows    []Row
}

// Row is one of the things.
type Row struct {
	Label     string
	Style     Style
	Samples   []float64
	Median    float64
	Low, High float64 // equal if there is no interval
	Text      string  // stands at the right: the median, or why there is none
}

// SVG draws the chart.
func (d Dots) SVG() []byte {
	body := vg.Length(len(d.Rows))*rowHeight + axisHeight
	heading := vg.Length(0)
	if d.Heading != "" {
		heading = lineHeight
	}
	s := newSheet(d.Title, heading+body)
	if d.Heading != "" {
		s.write(d.Heading, small)
	}
	var values span
	values.add(Linear, d.Reach)
	var left, right vg.Length
	for _, r := range d.Rows {
		values.add(Linear, r.Samples...)
		left, right = max(left, small.Width(fit(r.Label, small, maxRowLabel))), max(right, small.Width(r.Text))
	}
	p := newPlot()
	p.HideY()
	p.X.Label.Text, p.Y.Min, p.Y.Max = d.Axis, 0, float64(max(len(d.Rows), 1))
	p.Add(painter(d.paint))
	Linear.apply(&p.X, values)
	p.Draw(draw.Crop(s.take(body), left+margin, -right-margin, 0, 0))
	return s.finish()
}

func (d Dots) paint(c draw.Canvas, p *plot.Plot) {
	paintGrid(c, p, false)
	x, y := p.Transforms(&c)
	flushRight := small
	flushRight.XAlign = draw.XRight
	for i, r := range d.Rows {
		middle := y(float64(len(d.Rows)-i) - 0.5)
		if r.Label != "" {
			c.FillText(small, vg.Point{X: margin, Y: middle}, fit(r.Label, small, maxRowLabel))
		}
		c.FillText(flushRight, vg.Point{X: width - margin, Y: middle}, r.Text)
		if len(r.Samples) == 0 {
			continue
		}
		fill(c, r.Style.colour(0.5), box(c.Min.X, x(r.Median), middle, 1))
		if r.Low < r.High {
			fill(c, r.Style.colour(0.25), box(x(r.Low), x(r.High), middle, 13))
		}
		if len(r.Samples) == 1 {
			fill(c, r.Style.colour(1), diamond(nil, vg.Point{X: x(r.Median), Y: middle}, 4.5))
			continue
		}
		var dots vg.Path
		for n, v := range r.Samples {
			// Staggered, so that equal samples do not hide one another.
			dots = diamond(dots, vg.Point{X: x(v), Y: middle + vg.Length(n%3-1)*3.5}, 2.8)
		}
		fill(c, r.Style.colour(1), dots)
		fill(c, rule(1).Color, box(x(r.Median)-0.8, x(r.Median)+0.8, middle, 17))
	}
}
