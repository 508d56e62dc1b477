package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	// An axis with more changes than this is told by those to its last value.
	maxFindingsPerAxis = 3
	maxFindings        = 8
)

// question is the suite's, or else one made from what was swept.
func (s *summary) question() string {
	var names []string
	for _, axis := range s.Suite.Sweep {
		names = append(names, axis.Name)
	}
	switch {
	case s.Suite.Question != "":
		return oneLine(s.Suite.Question)
	case s.Search != nil:
		return "How high can the rate go?"
	case s.divided():
		return "How does each part perform?"
	case len(names) == 0:
		return "How does this configuration perform?"
	}
	return oneLine("How does performance depend on " + english.WordSeries(names, "and") + "?")
}

// overview says in a few sentences how large the figures are, and whether every record arrived.
func (s *summary) overview() string {
	if len(s.Trials) == s.Invalid() {
		return "No trial was valid, so there is no answer."
	}
	if s.Search != nil {
		goal := strings.TrimSuffix("is achieved with "+s.Search.Objective, " with ")
		return oneLine("The search was for the highest rate that " + goal + ". " + s.accounting())
	}
	sentences := []string{s.score()}
	switch {
	case s.divided():
	case len(s.Suite.Figures) > 0:
		sentences = append(sentences, s.chosenExtents()...)
	default:
		sentences = append(sentences, s.usualExtents()...)
	}
	if s.part == "" {
		sentences = append(sentences, s.accounting())
	}
	return cmp.Or(oneLine(strings.Join(sentences, " ")), "See the tables.")
}

// usualExtents tell how large throughput and latency are.
func (s *summary) usualExtents() []string {
	rate := s.headlines()[0]
	flatOut := s.where(func(g *group) bool { return g.comparable(rate.metric) && !g.paced() })
	unmet := s.where(func(g *group) bool { return g.comparable(rate.metric) && g.paced() && !g.keptUp() })
	subject := "Throughput"
	if len(s.where((*group).paced)) > 0 {
		subject = "Flat out, throughput"
	}
	sentences := []string{extent(subject, rate, flatOut), extent("Where the offered rate was not met, throughput", rate, unmet)}
	if len(flatOut)+len(unmet) == 0 {
		sentences = []string{extent("The offered rate was met, and throughput", rate, s.having(rate.metric))}
	}
	for i, h := range s.latencies(func(m result.Metric) bool { return len(s.timed(m)) > 0 }) {
		subject := "The " + h.title
		if groups := s.timed(h.metric); i == 0 && groups[0].paced() && len(flatOut) > 0 {
			subject = "At a fixed rate, the " + h.title
		}
		sentences = append(sentences, extent(subject, h, s.timed(h.metric)))
	}
	return sentences
}

// timed are the configurations whose latency is the cluster's, and not that of a queue in the client.
func (s *summary) timed(metric result.Metric) []*group {
	return s.where(func(g *group) bool { return g.comparable(metric) && (g.paced() || !g.streams()) })
}

// latencies chooses the two percentiles that an answer speaks of: those of acknowledgements if there are any.
func (s *summary) latencies(has func(result.Metric) bool) []headline {
	choice := []headline{endToEndP50, endToEndP99}
	if s.seeks() {
		choice = []headline{readP50, readP99}
	} else if has(result.AckP50) {
		choice = []headline{ackP50, ackP99}
	}
	return slices.DeleteFunc(choice, func(h headline) bool { return !has(h.metric) })
}

// extent tells the one median, or the least and the greatest.
func extent(subject string, h headline, groups []*group) string {
	if len(groups) == 0 {
		return ""
	}
	byMedian := func(a, b *group) int { return cmp.Compare(a.estimate(h.metric).Median, b.estimate(h.metric).Median) }
	median := func(g *group) string { return h.spell(g.estimate(h.metric).Median * h.scale) }
	least, most := slices.MinFunc(groups, byMedian), slices.MaxFunc(groups, byMedian)
	if median(least) != median(most) {
		return oneLine(fmt.Sprintf("%s ranged from %s to %s %s", subject, median(least), median(most), h.unit)) + "."
	}
	text := oneLine(fmt.Sprintf("%s was %s %s", subject, median(least), h.unit))
	if interval := least.cell(h).Interval; len(groups) == 1 && interval != "" {
		text += " (" + interval + ")"
	}
	if len(groups) == 1 && least.label != "" {
		text += " with " + least.label
	}
	return text + "."
}

// accounting also counts the losses of invalid trials, since a forbidden loss is what makes a trial invalid.
func (s *summary) accounting() string {
	var lost float64
	for _, t := range s.Trials {
		if !t.Valid {
			lost += t.Figures[result.Lost]
		}
	}
	if lost == 0 {
		return s.validAccounting()
	}
	return s.validAccounting() + " In the invalid trials, " + humanize.Commaf(lost) + " went missing."
}

func (s *summary) validAccounting() string {
	total := func(metric result.Metric) (sum float64) {
		for _, g := range s.groups {
			sum += g.total(metric)
		}
		return sum
	}
	told := func(metric result.Metric) string {
		if total(metric) == 0 {
			return "none"
		}
		return humanize.Commaf(total(metric))
	}
	if total(result.Sent) == 0 || len(s.having(result.Lost)) == 0 {
		return ""
	}
	scope := ""
	if s.Invalid() > 0 {
		scope = " in the valid trials"
	}
	return fmt.Sprintf("Of %s records sent%s, %s went missing and %s had a duplicate.",
		told(result.Sent), scope, told(result.Lost), told(result.Duplicated))
}

// findings say what each swept setting changes, a sentence for each step from one value to another.
func (s *summary) findings(effects []*effect) []string {
	var sentences []string
	if s.Search != nil {
		for _, answer := range s.SearchAnswers() {
			sentences = append(sentences, oneLine(answer))
		}
		return sentences
	}
	for _, ofAxis := range partition(effects, func(e *effect) int { return e.axis }) {
		steps := partition(ofAxis, func(e *effect) [2]string { return [2]string{e.from, e.to} })
		if len(steps) > maxFindingsPerAxis {
			values := s.Suite.Sweep[ofAxis[0].axis].Values
			last := slices.MaxFunc(ofAxis, func(a, b *effect) int { return slices.Index(values, a.to) - slices.Index(values, b.to) })
			steps = slices.DeleteFunc(steps, func(step []*effect) bool { return step[0].to != last.to })
		}
		for _, step := range steps {
			if clauses := s.clauses(step); len(clauses) > 0 {
				e := step[0]
				sentences = append(sentences, oneLine(fmt.Sprintf("With %s=%s instead of %s, %s.",
					s.Suite.Sweep[e.axis].Name, e.to, e.from, strings.Join(clauses, "; "))))
			}
		}
	}
	return sentences[:min(len(sentences), maxFindings)]
}

// clauses describe one step, from its effects at a fixed rate and flat out.
func (s *summary) clauses(step []*effect) []string {
	find := func(metric result.Metric, suits func(*effect) bool) *effect {
		for _, e := range step {
			if _, ok := e.overall[metric]; ok && suits(e) {
				return e
			}
		}
		return nil
	}
	flatOut := func(e *effect) bool { return !e.paced }
	timed := func(e *effect) bool { return e.paced || !e.pairs[0].to.streams() }
	either := func(*effect) bool { return true }

	var told tally
	if chosen := s.chosen(); len(chosen) > 0 {
		for _, h := range chosen {
			suits := flatOut
			if strings.HasSuffix(string(h.metric), "_us") {
				suits = timed
			}
			told.add(h, cmp.Or(find(h.metric, suits), find(h.metric, either)))
		}
		return told.clauses()
	}
	for _, h := range []headline{s.headlines()[0], committed} {
		told.add(h, cmp.Or(find(h.metric, flatOut), find(h.metric, either)))
	}
	for _, h := range s.latencies(func(m result.Metric) bool { return find(m, timed) != nil }) {
		told.add(h, find(h.metric, timed))
	}
	for _, h := range []headline{brokerCPU, drained} {
		told.add(h, cmp.Or(find(h.metric, flatOut), find(h.metric, either)))
	}
	return told.clauses()
}

// tally sorts the metrics of one step by their verdicts.
type tally struct {
	different, equivalent, inconclusive []string
	// What is known of the inconclusive: an interval, or the ratio in a single repeat.
	bounds, glimpses []string
}

var spoken = map[headline]string{committed: "the committed rate", brokerCPU: "CPU per GB", drained: "the time to drain"}

func (t *tally) add(h headline, e *effect) {
	if e == nil {
		return
	}
	name, c := cmp.Or(spoken[h], h.title), e.overall[h.metric]
	switch {
	case e.varies(h.metric):
		pairs := e.pairsWith(h.metric)
		pairs = slices.DeleteFunc(pairs, func(p *pair) bool { return !p.verdicts[h.metric].HasRatio() })
		byRatio := func(a, b *pair) int { return cmp.Compare(a.verdicts[h.metric].Ratio, b.verdicts[h.metric].Ratio) }
		t.different = append(t.different, fmt.Sprintf("%s is %s to %s (depending on the other settings)", name,
			ratioText(slices.MinFunc(pairs, byRatio).verdicts[h.metric]), ratioText(slices.MaxFunc(pairs, byRatio).verdicts[h.metric])))
	case c.Verdict == stats.Different:
		t.different = append(t.different, fmt.Sprintf("%s is %s (%s)", name, ratioText(c), intervalText(c)))
	case c.Verdict == stats.Equivalent:
		t.equivalent = append(t.equivalent, name)
	default:
		t.inconclusive = append(t.inconclusive, name)
		if c.HasInterval() {
			t.bounds = append(t.bounds, fmt.Sprintf("%s %s×", name, intervalText(c)))
		} else if c.HasRatio() {
			t.glimpses = append(t.glimpses, name+" "+ratioText(c))
		}
	}
}

func (t *tally) clauses() []string {
	switch open := len(t.different)+len(t.equivalent) == 0; {
	case open && len(t.bounds) > 0:
		return []string{"no difference is shown, nor ruled out (" + strings.Join(t.bounds[:min(len(t.bounds), 2)], ", ") + ")"}
	case open && len(t.glimpses) > 0:
		return []string{"a single repeat gave " + english.WordSeries(t.glimpses, "and") + ", which may be noise"}
	}
	var clauses []string
	list := func(names []string, predicate string) {
		if len(names) > 0 {
			clauses = append(clauses, english.WordSeries(names, "and")+english.PluralWord(len(names), " is ", " are ")+predicate)
		}
	}
	if len(t.different) > 0 {
		clauses = []string{english.OxfordWordSeries(t.different, "and")}
	}
	list(t.equivalent, fmt.Sprintf("the same within %.0f%%", 100*stats.Margin))
	list(t.inconclusive, "inconclusive")
	return clauses
}
