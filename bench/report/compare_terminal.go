package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"

	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

// maxDifferences bounds the settings that are listed: highwater and Kafka differ in hundreds.
const maxDifferences = 20

// Terminal writes the comparison as plain text, at most 100 columns wide.
func (c *Comparison) Terminal(w io.Writer) error {
	lines := slices.Concat(c.a.introduce("A: "), c.b.introduce("B: "), []string{""}, c.differences(), c.table(), c.shifts)
	lines = append(lines, "")
	for _, note := range c.notes() {
		lines = append(lines, wrap(oneLine(note), "- ", "  ")...)
	}
	if len(c.matches) > 0 {
		lines = append(lines, "", c.count())
		for _, g := range c.gates {
			lines = append(lines, g.apply(c.matches).lines()...)
		}
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

func (s side) introduce(prefix string) []string {
	return wrap(oneLine(fmt.Sprintf("%s (%s, %s, %s UTC)",
		s.dir, s.Suite.Name, english.Plural(len(s.Trials), "trial", ""), s.Started.UTC().Format(time.DateTime))), prefix, "   ")
}

func (c *Comparison) differences() []string {
	var settings []string
	for _, m := range c.matches {
		for _, d := range settingDifferences(m.a, m.b) {
			intern(&settings, d)
		}
	}
	if extra := len(settings) - maxDifferences; extra > 0 {
		settings = append(settings[:maxDifferences], fmt.Sprintf("and %d more settings: see run.json", extra))
	}
	all := append(settings, c.a.Differences(&c.b.Manifest)...)
	if len(all) == 0 && len(c.matches) > 0 {
		return []string{"The settings, the machine and the binary are the same."}
	} else if len(all) == 0 {
		return []string{"The machine and the binary are the same."}
	}
	lines := []string{"What differs, from A to B:"}
	for _, d := range all {
		lines = append(lines, wrap(oneLine(d), "  ", "    ")...)
	}
	return lines
}

// table has a row for each figure, beneath the label of its configuration.
func (c *Comparison) table() []string {
	const row = "  %-24s %9s %9s %7s  %-12s %s"
	var lines []string
	add := func(name, a, b, ratio, interval, verdict string) {
		line := strings.TrimRight(fmt.Sprintf(row, name, a, b, ratio, interval, verdict), " ")
		if runewidth.StringWidth(line) > terminalWidth {
			lines = append(lines, wrap(line, "  ", "    ")...)
		} else {
			lines = append(lines, line)
		}
	}
	headlines := c.headlines()
	for _, m := range c.matches {
		lines = append(lines, "")
		if m.label != "" {
			lines = append(lines, wrap(m.label, "", "    ")...)
		}
		add("", "A", "B", "B/A", "interval", "verdict")
		for i, h := range headlines {
			name, a, b := h.label(), m.a.centre(h), m.b.centre(h)
			if v, compared := m.verdicts[h.metric]; compared {
				add(name, a, b, ratioText(v), intervalText(v), verdictText(v))
			} else if a != absent || b != absent || i == 0 {
				add(name, a, b, absent, "", "not compared")
			}
		}
	}
	return lines
}

// centre is the geometric mean, so that B over A is the ratio shown; or the median, if a trial gave 0.
func (g *group) centre(h headline) string {
	if !g.comparable(h.metric) {
		return g.cell(h).Text
	}
	return threeDigits(h.scale * cmp.Or(stats.GeometricMean(g.samples(h.metric)), g.estimate(h.metric).Median))
}

func (c *Comparison) notes() []string {
	notes := slices.Concat(unmatched("A", c.onlyA), unmatched("B", c.onlyB), c.a.doubts("In A: "), c.b.doubts("In B: "))
	if len(c.matches) == 0 {
		return append(notes, "Configurations match when they agree on every setting that either run sweeps.")
	}
	return append(notes,
		fmt.Sprintf("Figures are geometric means over repeats. All the intervals of a metric hold together with %.0f%% confidence. "+
			"Equivalent means within %.0f%%.", 100*stats.Confidence, 100*stats.Margin),
		"Whatever changed in the machine between the runs counts as a difference. Where a setting can be swept, one run is the fairer test.")
}

func unmatched(run string, groups []*group) []string {
	if len(groups) == 0 {
		return nil
	}
	var labels []string
	for _, g := range groups {
		labels = append(labels, cmp.Or(g.label, "its one configuration"))
	}
	return []string{fmt.Sprintf("Only in %s, and not compared: %s.", run, strings.Join(labels, "; "))}
}

// doubts are a run's caveats that bear on a comparison.
func (s *summary) doubts(prefix string) []string {
	doubts := slices.Concat(s.unfinished(), s.invalidTrials(), s.unreconciled(), s.coldKafka(), s.changedMidway())
	doubts = append(doubts, s.about(func(g *group) bool { return g.marked(result.GeneratorBound) },
		"The load generator, not the cluster, was the limit in %s.")...)
	for i := range doubts {
		doubts[i] = prefix + doubts[i]
	}
	return doubts
}

func (c *Comparison) count() string {
	counts := map[stats.Verdict]int{}
	for _, m := range c.matches {
		for _, v := range m.verdicts {
			counts[v.Verdict]++
		}
	}
	return fmt.Sprintf("In %s: %d different, %d equivalent, %d inconclusive.", english.Plural(len(c.matches), "configuration", ""),
		counts[stats.Different], counts[stats.Equivalent], counts[stats.Inconclusive])
}
