package chart

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	panelHeight   vg.Length = 180
	stackedHeight vg.Length = 100
	gutter        vg.Length = 40 // left of every panel and lane, so that they line up
	rightEdge     vg.Length = 18 // leaves room for the last tick's label
	swatch        vg.Length = 22
)

// Lines is a stack of panels over one horizontal axis.
type Lines struct {
	Title  string
	X      Axis
	Marks  []Mark
	Lanes  []Lane // above the panels
	Panels []Panel
	Keys   []Key
}

// Panel is some lines against one vertical axis.
type Panel struct {
	Y     Axis
	Lines []Line
}

// Line joins points. One that the axes cannot hold, such as NaN, leaves a gap.
type Line struct {
	Style  Style
	Points []Point
	Dotted bool // each point is a measurement of its own
}

// Point may have an interval around Y, from Low to High.
type Point struct{ X, Y, Low, High float64 }

// Key explains a style.
type Key struct {
	Style Style
	Label string
}

// Mark is an event, such as a fault: a rule through every panel. One with a label has a row of its own above them.
type Mark struct {
	X     float64
	Until float64 // beyond X if the event lasts, which a bar in its row shows
	Label string
}

// Lane is a state that changes along the axis, such as which node leads.
type Lane struct {
	Label  string
	States []State
}

// State is a stretch of a lane.
type State struct {
	From, To float64
	Style    Style
	Label    string
}

// SVG draws the chart.
func (l Lines) SVG() []byte {
	height := panelHeight
	if len(l.Panels) > 1 {
		height = stackedHeight
	}
	keys, keyRows := l.placeKeys()
	labelled := slices.DeleteFunc(slices.Clone(l.Marks), func(m Mark) bool { return m.Label == "" })
	rows := vg.Length(len(labelled) + len(l.Lanes) + len(l.Panels) + keyRows)
	s := newSheet(l.Title, width, rows*lineHeight+vg.Length(len(l.Panels))*(height+2*margin)+axisHeight)
	var horizontal plot.Axis
	horizontal.Scale = plot.LinearScale{}
	l.X.Scale.apply(&horizontal, l.xSpan())
	x := func(v float64) vg.Length {
		return margin + gutter + (inner-gutter-rightEdge)*vg.Length(min(max(horizontal.Norm(v), 0), 1))
	}
	for _, m := range labelled {
		m.paintLabel(s.take(lineHeight), x(m.X), x(max(m.X, m.Until)))
	}
	for _, lane := range l.Lanes {
		lane.paint(s.take(lineHeight), x)
	}
	for _, panel := range l.Panels {
		s.write(panel.Y.Label, small)
		l.paintPanel(draw.Crop(s.take(height+2*margin), gutter, -rightEdge, margin, -margin), panel)
	}
	centred := small
	centred.XAlign = draw.XCenter
	strip := s.take(axisHeight)
	for _, t := range horizontal.Tick.Marker.Ticks(horizontal.Min, horizontal.Max) {
		strip.FillText(centred, vg.Point{X: x(t.Value), Y: strip.Max.Y - margin}, t.Label)
	}
	strip.FillText(centred, vg.Point{X: (width + gutter - rightEdge) / 2, Y: strip.Max.Y - margin - lineHeight}, l.X.Label)
	for i, key := range l.Keys {
		at := vg.Point{X: s.rest.Min.X + keys[i].X, Y: s.rest.Max.Y - keys[i].Y}
		s.rest.StrokeLine2(key.Style.line(), at.X, at.Y, at.X+swatch-4, at.Y)
		s.rest.FillText(small, at.Add(vg.Point{X: swatch}), key.text())
	}
	return s.finish()
}

func (k Key) text() string { return fit(k.Label, small, inner-swatch) }

// placeKeys flows the keys into rows, and returns their offsets from the top left.
// Those of dashes alone start a row, since they explain another setting than the colours do.
func (l Lines) placeKeys() (places []vg.Point, rows int) {
	x := inner
	for i, key := range l.Keys {
		length := swatch + small.Width(key.text())
		if x+length > inner || key.Style.Colour == Neutral && l.Keys[i-1].Style.Colour != Neutral {
			x, rows = 0, rows+1
		}
		places = append(places, vg.Point{X: x, Y: (vg.Length(rows) - 0.5) * lineHeight})
		x += length + 2*margin
	}
	return places, rows
}

func (l Lines) xSpan() (r span) {
	for _, panel := range l.Panels {
		for _, line := range panel.Lines {
			for _, point := range line.Points {
				r.add(l.X.Scale, point.X)
			}
		}
	}
	for _, m := range l.Marks {
		r.add(l.X.Scale, m.X)
	}
	return r
}

// paintPanel fills exactly the canvas, with the ticks' labels to its left.
func (l Lines) paintPanel(c draw.Canvas, panel Panel) {
	var values span
	for _, line := range panel.Lines {
		for _, point := range line.Points {
			values.add(panel.Y.Scale, point.Y, point.Low, point.High)
		}
	}
	p := newPlot()
	l.X.Scale.apply(&p.X, l.xSpan())
	panel.Y.Scale.apply(&p.Y, values)
	paintGrid(c, p, true)
	x, y := p.Transforms(&c)
	flushRight := small
	flushRight.XAlign = draw.XRight
	for _, t := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		c.FillText(flushRight, vg.Point{X: c.Min.X - margin, Y: y(t.Value)}, t.Label)
	}
	for _, m := range l.Marks {
		c.StrokeLine2(rule(0.6), x(m.X), c.Min.Y, x(m.X), c.Max.Y)
	}
	for _, line := range panel.Lines {
		line.paint(c, x, y, func(p Point) bool { return l.X.Scale.holds(p.X) && panel.Y.Scale.holds(p.Y) })
	}
}

func (l Line) paint(c draw.Canvas, x, y func(float64) vg.Length, holds func(Point) bool) {
	held := func(i int) bool { return i >= 0 && i < len(l.Points) && holds(l.Points[i]) }
	var line, whiskers, dots vg.Path
	for i, point := range l.Points {
		if !held(i) {
			continue
		}
		at := vg.Point{X: x(point.X), Y: y(point.Y)}
		if held(i - 1) {
			line.Line(at)
		} else {
			line.Move(at)
		}
		if l.Dotted || !held(i-1) && !held(i+1) {
			dots = diamond(dots, at, 3.2)
		}
		if point.Low < point.High && holds(Point{X: point.X, Y: point.Low}) {
			whiskers.Move(vg.Point{X: at.X, Y: y(point.Low)})
			whiskers.Line(vg.Point{X: at.X, Y: y(point.High)})
		}
	}
	if len(whiskers) > 0 {
		c.SetLineStyle(draw.LineStyle{Color: l.Style.colour(0.3), Width: 5})
		c.Stroke(whiskers)
	}
	if len(line) > 0 {
		c.SetLineStyle(l.Style.line())
		c.Stroke(line)
	}
	fill(c, l.Style.colour(1), dots)
}

// paintLabel writes on whichever side of the mark has more room.
func (m Mark) paintLabel(c draw.Canvas, x, until vg.Length) {
	if until > x {
		fill(c, Style{Colour: Neutral}.colour(0.15), box(x, until, c.Center().Y, lineHeight-2))
	}
	c.StrokeLine2(rule(0.6), x, c.Min.Y, x, c.Max.Y)
	style, at, room := small, x+3, c.Max.X-x
	if x > c.Center().X {
		style.XAlign, at, room = draw.XRight, x-3, x-c.Min.X
	}
	c.FillText(style, vg.Point{X: at, Y: c.Center().Y}, fit(m.Label, small, room-3))
}

func (l Lane) paint(c draw.Canvas, x func(float64) vg.Length) {
	middle := c.Center().Y
	c.FillText(small, vg.Point{X: c.Min.X, Y: middle}, fit(l.Label, small, gutter-2))
	for _, state := range l.States {
		from, to := x(state.From), x(state.To)
		fill(c, state.Style.colour(0.35), box(from, to, middle, lineHeight-2))
		if label := printable(state.Label); small.Width(label)+4 < to-from {
			c.FillText(small, vg.Point{X: from + 2, Y: middle}, label)
		}
	}
}
