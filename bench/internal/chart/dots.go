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
	Par     float64 // unless 0, an upright line marks this value
	Wide    bool    // twice the width, for long labels
	Rows    []Row
}

// Row is one of the things.
type Row struct {
	Label     string
	Style     Style
	Samples   []float64
	Median    float64
	Low, High float64 // equal if there is no interval
	Target    float64 // unless 0, an open diamond marks it
	Text      string  // stands at the right: the median, or why there is none
}

func (d Dots) width() vg.Length {
	if d.Wide {
		return 2 * width
	}
	return width
}

func (d Dots) label(r Row) string {
	if d.Wide {
		return fit(r.Label, small, 3*maxRowLabel)
	}
	return fit(r.Label, small, maxRowLabel)
}

// SVG draws the chart.
func (d Dots) SVG() []byte {
	body := vg.Length(len(d.Rows))*rowHeight + axisHeight
	heading := vg.Length(0)
	if d.Heading != "" {
		heading = lineHeight
	}
	s := newSheet(d.Title, d.width(), heading+body)
	if d.Heading != "" {
		s.write(d.Heading, small)
	}
	var values span
	values.add(Linear, d.Reach, d.Par)
	var left, right vg.Length
	for _, r := range d.Rows {
		values.add(Linear, r.Samples...)
		values.add(Linear, r.High, r.Target)
		left, right = max(left, small.Width(d.label(r))), max(right, small.Width(r.Text))
	}
	if d.Wide {
		left *= widerFont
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
	if d.Par != 0 {
		c.StrokeLine2(rule(0.7), x(d.Par), c.Min.Y, x(d.Par), c.Max.Y)
	}
	for i, r := range d.Rows {
		middle := y(float64(len(d.Rows)-i) - 0.5)
		if r.Label != "" {
			c.FillText(small, vg.Point{X: margin, Y: middle}, d.label(r))
		}
		c.FillText(flushRight, vg.Point{X: d.width() - margin, Y: middle}, r.Text)
		if r.Target != 0 {
			c.SetLineStyle(rule(0.8))
			c.Stroke(diamond(nil, vg.Point{X: x(r.Target), Y: middle}, 6))
		}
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
