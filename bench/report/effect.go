package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/internal/predict"
	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

// change is a swept setting going from one value to another.
type change struct {
	axis     int
	from, to string
	// Throughput means little at a fixed rate, and latency little without one, so the two are never pooled.
	paced bool
}

// effect is what a change does: with each combination of the other settings, and over all of them.
type effect struct {
	change
	pairs   []*pair
	overall verdicts
}

// pair is two configurations that differ in one setting.
type pair struct {
	from, to *group
	metrics  []result.Metric
	verdicts verdicts
}

type verdicts map[result.Metric]stats.Comparison

// effects compares along every swept axis. A search chose its rates by their results, so it has none.
// Parts are compared each within itself, and not at all where a single repeat only asks yes or no.
func (s *summary) effects() []*effect {
	repeated := slices.ContainsFunc(s.Order, func(slot result.Slot) bool { return slot.Repeat > 1 })
	if s.Search != nil || s.divided() || !repeated && (s.part != "" || len(s.where(s.asksYesOrNo)) > 0) {
		return nil
	}
	var effects []*effect
	for axis := range s.Suite.Sweep {
		effects = append(effects, s.changesAlong(axis)...)
	}
	for _, h := range s.compared() {
		family := 0
		for _, e := range effects {
			family += e.comparisons(h.metric)
		}
		for _, e := range effects {
			e.judge(h.metric, family)
		}
	}
	return effects
}

func (s *summary) changesAlong(axis int) []*effect {
	var effects []*effect
	headlines := s.compared()
	others := slices.Delete(s.allAxes(), axis, axis+1)
	lines := partition(s.where(anyGroup), func(g *group) string { return fmt.Sprint(g.paced(), g.key(others)) })
	for _, line := range lines {
		for _, p := range pairsOf(line, headlines) {
			c := change{axis, p.from.Values[axis], p.to.Values[axis], p.to.paced()}
			i := slices.IndexFunc(effects, func(e *effect) bool { return e.change == c })
			if i < 0 {
				i, effects = len(effects), append(effects, &effect{change: c, overall: verdicts{}})
			}
			effects[i].pairs = append(effects[i].pairs, p)
		}
	}
	return effects
}

// pairsOf pairs each configuration with the first that has the same figure.
// That is the first of all, except where it lacks one, as acks=0 lacks ack latency.
func pairsOf(line []*group, headlines []headline) []*pair {
	base := map[headline]*group{}
	var pairs []*pair
	for _, to := range line {
		start := len(pairs)
		for _, h := range headlines {
			from := base[h]
			if !to.comparable(h.metric) {
				continue
			} else if from == nil {
				base[h] = to
				continue
			} else if h.isRate() && (from.keptUp() && to.keptUp() || from.Settings["rate"] != to.Settings["rate"]) {
				continue // It would compare the rates that were asked for.
			}
			i := slices.IndexFunc(pairs[start:], func(p *pair) bool { return p.from == from })
			if i < 0 {
				i, pairs = len(pairs)-start, append(pairs, &pair{from: from, to: to, verdicts: verdicts{}})
			}
			pairs[start+i].metrics = append(pairs[start+i].metrics, h.metric)
		}
	}
	return pairs
}

func (e *effect) pairsWith(metric result.Metric) []*pair {
	return slices.DeleteFunc(slices.Clone(e.pairs), func(p *pair) bool { return !slices.Contains(p.metrics, metric) })
}

// comparisons counts the effect's chances of a false difference in a metric.
func (e *effect) comparisons(metric result.Metric) int {
	n := len(e.pairsWith(metric))
	if n > 1 {
		return n + 1
	}
	return n
}

func (e *effect) judge(metric result.Metric, family int) {
	var all []stats.Pair
	for _, p := range e.pairsWith(metric) {
		samples := p.byRepeat(metric)
		all = append(all, samples)
		p.verdicts[metric] = stats.Paired(samples.A, samples.B, family)
		e.overall[metric] = p.verdicts[metric]
	}
	if len(all) > 1 {
		e.overall[metric] = stats.Overall(all, family)
	}
}

// byRepeat takes the repeats in which both sides have the figure.
func (p *pair) byRepeat(metric result.Metric) (samples stats.Pair) {
	from := map[int]float64{}
	for _, t := range p.from.valid {
		if v, ok := predict.Figure(t, metric); ok {
			from[t.Repeat] = v
		}
	}
	for _, t := range p.to.valid {
		a, okA := from[t.Repeat]
		if b, okB := predict.Figure(t, metric); okA && okB {
			samples.A, samples.B = append(samples.A, a), append(samples.B, b)
		}
	}
	return samples
}

func (e *effect) inconclusive() bool {
	for _, c := range e.overall {
		if c.Verdict == stats.Inconclusive {
			return true
		}
	}
	return false
}

// varies reports whether some pair's interval lies apart from another's, so that their mean describes neither.
func (e *effect) varies(metric result.Metric) bool {
	highestLow, lowestHigh := 0.0, math.Inf(1)
	for _, p := range e.pairsWith(metric) {
		if c := p.verdicts[metric]; c.HasInterval() {
			highestLow, lowestHigh = max(highestLow, c.Low), min(lowestHigh, c.High)
		}
	}
	return highestLow > lowestHigh*(1+stats.Margin)
}

func ratioText(c stats.Comparison) string {
	if !c.HasRatio() {
		return absent
	}
	return ratioDigits(c.Ratio) + "×"
}

func intervalText(c stats.Comparison) string {
	if !c.HasInterval() {
		return ""
	}
	return ratioDigits(c.Low) + "–" + ratioDigits(c.High)
}

func ratioDigits(ratio float64) string {
	switch {
	case ratio >= 1e5:
		return "∞"
	case ratio >= 10:
		return threeDigits(ratio)
	case ratio >= 0.1:
		return fmt.Sprintf("%.2f", ratio)
	}
	return fmt.Sprintf("%.3f", ratio)
}

// verdictText is the verdict and, if that is inconclusive, what would help.
func verdictText(c stats.Comparison) string {
	return strings.TrimSuffix(c.Verdict.String()+": "+advice(c), ": ")
}

func advice(c stats.Comparison) string {
	switch {
	case c.Verdict != stats.Inconclusive:
		return ""
	case c.Obstacle == stats.Zeros:
		return "a trial gave 0"
	case !c.HasInterval():
		return "needs 2 repeats"
	case c.Repeats == 0:
		return "try longer trials"
	}
	return fmt.Sprintf("try %d repeats", c.Repeats)
}
