package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
)

// texts parses the SVG strictly, and returns what it says.
func texts(t *testing.T, svg []byte) (all []string) {
	t.Helper()
	if bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("Inf")) {
		t.Errorf("a coordinate is not a number:\n%s", svg)
	}
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, svg)
		}
		if data, ok := token.(xml.CharData); ok {
			all = append(all, string(data))
		}
	}
}

func TestAnyValuesCanBeDrawnOnAnyScale(t *testing.T) {
	for _, values := range [][]float64{nil, {0}, {0, 0}, {1}, {5, 5}, {-3, 2}, {math.NaN(), 1, math.Inf(1), 2}, {1e-6, 1e12}} {
		var line Line
		for i, v := range values {
			line.Points = append(line.Points, Point{X: float64(i), Y: v, High: v})
		}
		for _, scale := range []Scale{Linear, Log, Snug} {
			svg := Lines{X: Axis{"time, s", scale}, Panels: []Panel{{Axis{"latency, ms", scale}, []Line{line}}}}.SVG()
			if said := texts(t, svg); !slices.Contains(said, "time, s") || !slices.Contains(said, "latency, ms") {
				t.Errorf("%v: an axis has no label among %q", values, said)
			}
		}
	}
}

func TestLabelsStayText(t *testing.T) {
	const label = `<a>&"x`
	for places, svg := range map[int][]byte{
		3: Dots{Title: label, Heading: label, Rows: []Row{{Label: label, Samples: []float64{0}}, {Label: "\x00\uffff長" + strings.Repeat("w", 999)}}}.SVG(),
		5: Lines{
			Title: label, Keys: []Key{{Label: label}}, Marks: []Mark{{1, 2, label}}, Panels: []Panel{{}},
			Lanes: []Lane{{label, []State{{From: 0, To: 1, Label: label}}}},
		}.SVG(),
	} {
		said := texts(t, svg)
		if found := slices.DeleteFunc(slices.Clone(said), func(s string) bool { return s != label }); len(found) != places {
			t.Errorf("want the label %d times in %q", places, said)
		}
	}
}

func TestPercentilesAreLabelledOutToTheTail(t *testing.T) {
	said := texts(t, Lines{X: Axis{Scale: Nines}, Panels: []Panel{{Lines: []Line{{Points: []Point{{X: 4.2, Y: 1}}}}}}}.SVG())
	if !slices.Contains(said, "99") || !slices.Contains(said, "99.99") || slices.Contains(said, "99.999") {
		t.Errorf("got %q", said)
	}
}
