package flame

import (
	"bytes"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Lengths are in CSS pixels.
const (
	width     = 960
	rowHeight = 16
	headroom  = 46 // for the title and the key
	charWidth = 6.1
	// Narrower and deeper frames are left out, which bounds the file's size.
	minFrameWidth = 5
	maxDepth      = 48
)

// origins colour a frame by whose code it is, in tints of Okabe and Ito's colours. The first that matches counts.
var origins = []struct {
	label, colour string
	prefixes      []string
}{
	{"highwater", "#f3c566", []string{"github.com/highwater-log/", "main."}},
	{"system calls", "#73c9b2", []string{"syscall.", "internal/runtime/syscall", "golang.org/x/sys/"}},
	{"Go's runtime", "#9ad2f2", []string{"runtime.", "internal/runtime/"}},
	{"libraries", "#e3dfe6", []string{""}},
}

// frame is a function at one place in the tree of calls.
type frame struct {
	cpu     time.Duration
	callees map[string]*frame
}

func (f *frame) add(stack []string, cpu time.Duration) {
	f.cpu += cpu
	if len(stack) == 0 {
		return
	}
	if f.callees == nil {
		f.callees = map[string]*frame{}
	}
	if f.callees[stack[0]] == nil {
		f.callees[stack[0]] = new(frame)
	}
	f.callees[stack[0]].add(stack[1:], cpu)
}

// graph is a flame graph being drawn.
type graph struct {
	bytes.Buffer
	total time.Duration
	rows  int
}

// SVG draws a flame graph with callers above their callees. A frame's tooltip has its name and share.
func (p *Profile) SVG(title string) []byte {
	var root frame
	for stack, cpu := range p.stacks {
		root.add(stack[:min(len(stack), maxDepth)], cpu)
	}
	g := graph{total: root.cpu}
	fmt.Fprintf(&g, `<text y="14" font-size="14" fill="currentColor">%s</text>`+"\n", escape(title))
	for i, o := range origins {
		fmt.Fprintf(&g, `<rect x="%d" y="25" width="11" height="11" fill="%s"/><text x="%d" y="34" fill="currentColor">%s</text>`+"\n",
			120*i, o.colour, 120*i+15, escape(o.label))
	}
	g.drawCallees(&root, 0, 0)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" `+
		`role="img" aria-label="%s" color="#1c2330" fill="#1c2330" style="background:#fff" `+
		`font-family="Helvetica,Arial,'Liberation Sans',sans-serif" font-size="11">`+"\n%s</svg>\n",
		width, headroom+g.rows*rowHeight, escape(title), g.Bytes())
}

func (g *graph) drawCallees(caller *frame, x float64, depth int) {
	for _, name := range slices.Sorted(maps.Keys(caller.callees)) {
		f := caller.callees[name]
		share := float64(f.cpu) / float64(g.total)
		if share*width >= minFrameWidth {
			g.drawFrame(name, share, x, depth)
			g.drawCallees(f, x, depth+1)
		}
		x += share * width
	}
}

func (g *graph) drawFrame(name string, share, x float64, depth int) {
	g.rows = max(g.rows, depth+1)
	y, label := headroom+depth*rowHeight, []rune(shortName(name))
	fmt.Fprintf(g, `<g><title>%s: %.1f%%</title><path d="M%.1f %dh%.1fv%dH%.1[3]fz" fill="%[7]s"/>`,
		escape(string(label)), 100*share, x, y, share*width-1, rowHeight-1, colour(name))
	// The end of a name says more than its package does.
	if room := int((share*width - 5) / charWidth); room >= min(5, len(label)) {
		if len(label) > room {
			label = append([]rune("…"), label[len(label)-room+1:]...)
		}
		fmt.Fprintf(g, `<text x="%.0f" y="%d">%s</text>`, x+2, y+rowHeight-5, escape(string(label)))
	}
	g.WriteString("</g>\n")
}

func colour(name string) (colour string) {
	for _, o := range slices.Backward(origins) {
		if slices.ContainsFunc(o.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			colour = o.colour
		}
	}
	return colour
}

// escape also drops the characters that XML forbids.
func escape(text string) string {
	return html.EscapeString(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }), ""))
}
