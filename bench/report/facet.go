package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/chart"
)

// maxSeries is the most series that one chart keeps apart.
const maxSeries = 10

// facet is the configurations that share a chart.
type facet struct {
	title   string // what they have in common
	heading string // the settings that tell the series apart
	series  []series
	keys    []chart.Key
}

// series is a row or a line of a chart. It has several configurations if a setting runs along the chart's axis.
type series struct {
	label  string
	style  chart.Style
	groups []*group
}

// partition groups items by their keys, in the order in which those first appear.
func partition[T any, K comparable](items []T, key func(T) K) [][]T {
	var parts [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[i] = append(parts[i], item)
	}
	return parts
}

func anyGroup(*group) bool { return true }

func (s *summary) allAxes() []int {
	axes := make([]int, len(s.Suite.Sweep))
	for i := range axes {
		axes[i] = i
	}
	return axes
}

func (g *group) valuesOf(axes []int) (values []string) {
	for _, axis := range axes {
		values = append(values, oneLine(g.Values[axis]))
	}
	return values
}

// key is equal for configurations that agree on the axes.
func (g *group) key(axes []int) string {
	var key strings.Builder
	for _, axis := range axes {
		fmt.Fprintf(&key, "%q", g.Values[axis])
	}
	return key.String()
}

// labelOf spells some of a configuration's swept settings: "acks=1 rate=max".
func (s *summary) labelOf(g *group, axes []int) string {
	values := g.valuesOf(axes)
	for i, axis := range axes {
		values[i] = oneLine(s.Suite.Sweep[axis].Name) + "=" + values[i]
	}
	return strings.Join(values, " ")
}

func splitBy(groups []*group, axes []int) [][]*group {
	return partition(groups, func(g *group) string { return g.key(axes) })
}

// facets spreads all configurations over charts of at most limit series, by as few of the first
// axes as will do, and then keeps those that are shown. So a configuration has one style in every section.
func (s *summary) facets(axes []int, limit int, shown func(*group) bool) []facet {
	groups := s.where(anyGroup)
	axes = slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return len(splitBy(groups, []int{axis})) == 1 })
	outer := 0
	for outer < len(axes) && len(splitBy(groups, axes[outer:])) > limit && (outer < len(axes)-1 || limit == 1) {
		outer++
	}
	var facets []facet
	for _, part := range splitBy(groups, axes[:outer]) {
		all := splitBy(part, axes[outer:])
		charts := (len(all) + limit - 1) / limit
		for chunk := range slices.Chunk(all, (len(all)+charts-1)/charts) {
			if f := s.newFacet(chunk, axes[outer:], shown); len(f.series) > 0 {
				f.title = s.labelOf(part[0], axes[:outer])
				facets = append(facets, f)
			}
		}
	}
	return facets
}

// newFacet gives the first axis colours, and the others dashes.
func (s *summary) newFacet(all [][]*group, axes []int, shown func(*group) bool) facet {
	var f facet
	var names, colours, dashes []string
	for _, axis := range axes {
		names = append(names, oneLine(s.Suite.Sweep[axis].Name))
	}
	f.heading = strings.Join(names, " · ")
	var dashKeys []chart.Key
	for i, groups := range all {
		g, style := groups[0], chart.Nth(i)
		keys := []chart.Key{{Style: style, Label: s.labelOf(g, axes)}}
		if len(axes) > 1 {
			colour, dash := s.labelOf(g, axes[:1]), s.labelOf(g, axes[1:])
			style = chart.Style{Colour: intern(&colours, colour), Dash: intern(&dashes, dash)}
			keys = []chart.Key{
				{Style: chart.Style{Colour: style.Colour}, Label: colour},
				{Style: chart.Style{Colour: chart.Neutral, Dash: style.Dash}, Label: dash},
			}
		}
		if groups = slices.DeleteFunc(groups, func(g *group) bool { return !shown(g) }); len(groups) == 0 {
			continue
		}
		f.series = append(f.series, series{strings.Join(g.valuesOf(axes), " · "), style, groups})
		if len(axes) > 0 {
			intern(&f.keys, keys[0])
		}
		if len(axes) > 1 {
			intern(&dashKeys, keys[1])
		}
	}
	f.keys = append(f.keys, dashKeys...)
	return f
}

// intern returns the item's place in the list, adding it if it is new.
func intern[T comparable](list *[]T, item T) int {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
	return slices.Index(*list, item)
}

// titled puts what a chart shows before what its configurations have in common.
func (f facet) titled(subject string) string {
	return strings.TrimSuffix(capitalized(subject)+", "+f.title, ", ")
}
