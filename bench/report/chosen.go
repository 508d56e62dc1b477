package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
)

// units are the endings of metrics' names, each before those that it ends with.
var units = []struct {
	suffix, unit string
	scale        float64
}{
	{"_mb_per_s", "MB/s", 1}, {"_mb_per_gb", "MB/GB", 1}, {"_s_per_gb", "s/GB", 1}, {"_per_s", "per s", 1},
	{"_us", "ms", 1e-3}, {"_ms", "ms", 1}, {"_s", "s", 1}, {"_mb", "MB", 1}, {"_bytes", "bytes", 1}, {"_cores", "cores", 1},
}

var spelling = strings.NewReplacer("_", " ", "isr", "ISR", "cpu", "CPU", "p999", "p99.9")

// headlineOf gives any metric a title and a unit: its usual ones, or else those in its name.
func (s *summary) headlineOf(metric result.Metric) headline {
	for _, h := range slices.Concat(s.headlines(), headlines, generatorFigures, []headline{lost, duplicated, longestGap}) {
		if h.metric == metric {
			return h
		}
	}
	for _, u := range units {
		if name, ok := strings.CutSuffix(string(metric), u.suffix); ok {
			return headline{metric, spelling.Replace(name), u.unit, u.scale}
		}
	}
	return headline{metric, spelling.Replace(string(metric)), "", 1}
}

// chosen are the figures that the suite asks for, if it does.
func (s *summary) chosen() (chosen []headline) {
	for _, metric := range s.Suite.Figures {
		chosen = append(chosen, s.headlineOf(metric))
	}
	return chosen
}

// verdictCounts are the counts by which a trial answers yes or no.
var verdictCounts = []result.Metric{
	result.Lost, result.Duplicated, result.Reordered, result.Vanished, result.ISRShrinks, result.ISRExpansions,
	result.AckedAfterFaults, result.ReadableAfterFaults, result.ReadableUnderFaults,
}

// asksYesOrNo reports whether a configuration is meant to run once, with such a count as its first figure.
func (s *summary) asksYesOrNo(g *group) bool {
	repeated := slices.ContainsFunc(s.Order, func(slot result.Slot) bool { return slot.Configuration == g.number && slot.Repeat > 1 })
	return !repeated && len(s.Suite.Figures) > 0 && slices.Contains(verdictCounts, s.Suite.Figures[0])
}

// shown are the figures of the main table, the most important first.
func (s *summary) shown() []headline {
	if chosen := s.chosen(); len(chosen) > 0 {
		return chosen
	}
	return s.withFaults(s.telling())
}

// compared are the figures by which configurations are set against each other.
func (s *summary) compared() []headline {
	if chosen := s.chosen(); len(chosen) > 0 {
		return chosen
	}
	return s.telling()
}

func (s *summary) shownTable() []table {
	figures := s.figureColumns(s.shown())
	if len(figures) == 0 {
		return nil
	}
	return []table{foldedIfLong(newTable(append(s.settingColumns(), figures...)), "configurations")}
}

func foldedIfLong(t table, rows string) table {
	if t.Rows > maxOpenRows {
		t.Folded = fmt.Sprintf("All %d %s", t.Rows, rows)
	}
	return t
}

func (s *summary) chosenCharts() section {
	sec := section{Title: "Charts", Notes: []string{dotsMeaning}}
	for _, h := range s.chosen() {
		// One row, or rows of zeros, would say no more than the table does.
		if len(s.groups) > 1 && s.anyNonZero(h.metric) {
			s.addDots(&sec, h)
		}
	}
	return sec
}

func (s *summary) anyNonZero(metric result.Metric) bool {
	return slices.ContainsFunc(s.having(metric), func(g *group) bool { return slices.Max(g.samples(metric)) != 0 })
}

// wants reports whether a kind of latency is worth its charts: the suite chooses no figures, or one of that kind.
func (s *summary) wants(kind latencyKind) bool {
	prefix, _, _ := strings.Cut(string(kind.p50.metric), "_")
	return len(s.Suite.Figures) == 0 || slices.ContainsFunc(s.Suite.Figures, func(m result.Metric) bool {
		return strings.HasPrefix(string(m), prefix+"_")
	})
}

// chosenExtents tell how large each chosen figure is.
func (s *summary) chosenExtents() (sentences []string) {
	for _, h := range s.chosen() {
		if groups := s.having(h.metric); len(groups) > 0 {
			sentences = append(sentences, extent(capitalized(h.title), h, groups))
		}
	}
	return sentences
}

func capitalized(text string) string {
	if text == "" || strings.HasPrefix(text, "e2e") {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
