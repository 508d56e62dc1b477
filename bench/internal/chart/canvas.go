// Package chart draws a report's charts as SVG, with gonum/plot. A chart is
// as narrow as a phone unless it asks to be wide, so that a page can lay them out
// in any number of columns, and the same data always gives the same bytes.
package chart

import (
	"bytes"
	"fmt"
	"html"
	"image/color"
	"math"
	"regexp"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Lengths are in CSS pixels.
const (
	width      vg.Length = 368
	margin     vg.Length = 6
	lineHeight vg.Length = 15
	inner                = width - 2*margin
)

// widerFont is how much more room text takes in a viewer that has no Arial, and falls back on DejaVu.
const widerFont = 1.18

// Style tells a series from the others. Both numbers count from 0, and wrap around.
type Style struct{ Colour, Dash int }

// colours are Okabe and Ito's, which readers with any common colour blindness can tell apart.
var colours = []color.NRGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff},
	{0xcc, 0x79, 0xa7, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0xd5, 0x5e, 0x00, 0xff},
}

var dashes = [][]vg.Length{nil, {6, 3}, {1.5, 2.5}, {8, 2, 2, 2}, {3, 6}}

// Neutral is the Colour of the page's own text.
const Neutral = -1

// Nth is the style of the nth of some unrelated series.
func Nth(n int) Style { return Style{n, n / len(colours)} }

func (s Style) colour(opacity float64) color.NRGBA {
	var c color.NRGBA // Black, which finish turns into the page's ink.
	if s.Colour != Neutral {
		c = colours[s.Colour%len(colours)]
	}
	c.A = uint8(255 * opacity)
	return c
}

func (s Style) line() draw.LineStyle {
	return draw.LineStyle{Color: s.colour(1), Width: 1.5, Dashes: dashes[s.Dash%len(dashes)]}
}

func rule(opacity float64) draw.LineStyle {
	return draw.LineStyle{Color: Style{Colour: Neutral}.colour(opacity), Width: 1}
}

func lettering(size vg.Length) text.Style {
	return text.Style{
		Color: color.Black, Handler: plot.DefaultTextHandler, YAlign: draw.YCenter,
		Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
	}
}

var small, large = lettering(11), lettering(12.5)

// printable replaces what XML forbids or a line cannot hold.
func printable(label string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, label)
}

// fit shortens a label in the middle, since labels that differ often do so at an end.
func fit(label string, style text.Style, room vg.Length) string {
	runes := []rune(printable(label))
	label = string(runes)
	for keep := min(len(runes)/2, 60); style.Width(label) > room && keep > 0; keep-- {
		label = string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
	}
	return label
}

// titleLines breaks a title between words, into three lines at most.
func titleLines(title string, room vg.Length) []string {
	var lines []string
	for word := range strings.FieldsSeq(printable(title)) {
		if last := len(lines) - 1; last == 2 || last >= 0 && large.Width(lines[last]+" "+word) <= room {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// sheet is a chart being drawn from the top down.
type sheet struct {
	svg   *vgsvg.Canvas
	title string
	rest  draw.Canvas
}

// newSheet draws the title, with so much room beneath it.
func newSheet(title string, width, body vg.Length) *sheet {
	lines := titleLines(title, (width-2*margin)/widerFont)
	svg := vgsvg.New(width, body+vg.Length(len(lines))*lineHeight+3*margin)
	s := &sheet{svg, title, draw.Crop(draw.New(rounding{svg}), margin, -margin, margin, -margin)}
	for _, line := range lines {
		s.write(line, large)
	}
	s.take(margin)
	return s
}

// take cuts a strip from the top of what is left.
func (s *sheet) take(height vg.Length) draw.Canvas {
	strip := s.rest
	strip.Min.Y = strip.Max.Y - height
	s.rest.Max.Y = strip.Min.Y
	return strip
}

func (s *sheet) write(line string, style text.Style) {
	strip := s.take(lineHeight)
	strip.FillText(style, vg.Point{X: strip.Min.X, Y: strip.Center().Y}, fit(line, style, strip.Size().X))
}

// These match only within tags, because quotes and angle brackets in text are escaped.
var (
	prologue    = regexp.MustCompile(`(?s)^.*?<svg[^>]*>`)
	fontStyle   = regexp.MustCompile(`\s+style="font-family:[^"]*font-size:`)
	blackStroke = regexp.MustCompile(`(style="[^"]*stroke:)#000000`)
)

// finish returns SVG that serves as a file, black on white, and within a page, in that page's colours.
func (s *sheet) finish() []byte {
	var out bytes.Buffer
	_, _ = s.svg.WriteTo(&out) // A bytes.Buffer does not fail.
	body := prologue.ReplaceAll(out.Bytes(), nil)
	body = fontStyle.ReplaceAll(body, []byte(` style="font-size:`))
	body = blackStroke.ReplaceAll(body, []byte("${1}currentColor"))
	w, h := s.svg.Size()
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]g" height="%[2]g" viewBox="0 0 %[1]g %[2]g" `+
		`role="img" aria-label="%s" color="#1c2330" fill="currentColor" style="background:#fff" `+
		`font-family="Helvetica,Arial,'Liberation Sans',sans-serif">%s`, w, h, html.EscapeString(printable(s.title)), body)
}

// rounding keeps coordinates to a tenth of a pixel, which makes the files smaller.
type rounding struct{ *vgsvg.Canvas }

func (r rounding) Stroke(p vg.Path) { r.Canvas.Stroke(roundPath(p)) }
func (r rounding) Fill(p vg.Path)   { r.Canvas.Fill(roundPath(p)) }

func (r rounding) FillString(f font.Face, at vg.Point, text string) {
	r.Canvas.FillString(f, roundPoint(at), text)
}

func roundPath(p vg.Path) vg.Path {
	rounded := make(vg.Path, len(p))
	for i, part := range p {
		part.Pos = roundPoint(part.Pos)
		rounded[i] = part
	}
	return rounded
}

func roundPoint(p vg.Point) vg.Point {
	round := func(v vg.Length) vg.Length { return vg.Length(math.Round(10*float64(v)) / 10) }
	return vg.Point{X: round(p.X), Y: round(p.Y)}
}

// polygon appends a closed shape to a path.
func polygon(path vg.Path, corners ...vg.Point) vg.Path {
	path.Move(corners[0])
	for _, corner := range corners[1:] {
		path.Line(corner)
	}
	path.Close()
	return path
}

func diamond(path vg.Path, at vg.Point, radius vg.Length) vg.Path {
	return polygon(path, at.Add(vg.Point{X: radius}), at.Add(vg.Point{Y: radius}), at.Sub(vg.Point{X: radius}), at.Sub(vg.Point{Y: radius}))
}

func box(left, right, middle, height vg.Length) vg.Path {
	return vg.Rectangle{Min: vg.Point{X: left, Y: middle - height/2}, Max: vg.Point{X: right, Y: middle + height/2}}.Path()
}

func fill(c draw.Canvas, colour color.Color, path vg.Path) {
	if len(path) > 0 {
		c.SetColor(colour)
		c.Fill(path)
	}
}
