package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/highwater-log/highwater/bench/internal/stats"
	"github.com/highwater-log/highwater/bench/result"
)

// Comparison sets a run B against a run A.
type Comparison struct {
	a, b         side
	matches      []match
	onlyA, onlyB []*group
	gates        []Gate
	shifts       []string // between the profiles
}

type side struct {
	*summary
	dir string
}

// match is a configuration that both runs have.
type match struct {
	a, b     *group
	label    string
	verdicts verdicts
}

// Compare reads two runs and compares the configurations that they share. Err judges them by the gates.
func Compare(dirA, dirB string, gates ...Gate) (*Comparison, error) {
	a, err := result.Read(dirA)
	if err != nil {
		return nil, err
	}
	b, err := result.Read(dirB)
	if err != nil {
		return nil, err
	}
	c := &Comparison{a: side{summarize(a), dirA}, b: side{summarize(b), dirB}, gates: gates}
	c.match()
	for _, h := range c.headlines() {
		c.judge(h.metric)
	}
	if c.shifts, err = c.profileShifts(); err != nil {
		return nil, err
	}
	return c, nil
}

// match pairs the configurations that agree on every setting that either run sweeps.
// Settings that both fix may differ: that is often what is being tried.
func (c *Comparison) match() {
	var names []string
	for _, axis := range slices.Concat(c.a.Suite.Sweep, c.b.Suite.Sweep) {
		intern(&names, axis.Name)
	}
	inB, matched := map[string]*group{}, map[*group]bool{}
	for _, g := range c.b.where(anyGroup) {
		inB[fmt.Sprintf("%q", c.b.values(g, names))] = g
	}
	for _, g := range c.a.where(anyGroup) {
		values := c.a.values(g, names)
		partner := inB[fmt.Sprintf("%q", values)]
		if partner == nil {
			c.onlyA = append(c.onlyA, g)
			continue
		}
		m := match{a: g, b: partner, verdicts: verdicts{}}
		for i, name := range names {
			if c.a.sweeps(g, name) || c.b.sweeps(partner, name) {
				m.label = oneLine(m.label + " " + name + "=" + values[i])
			}
		}
		c.matches, matched[partner] = append(c.matches, m), true
	}
	c.onlyB = c.b.where(func(g *group) bool { return !matched[g] })
}

// values are a configuration's values of some settings, swept or fixed.
func (s *summary) values(g *group, names []string) []string {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = s.Suite.Settings[name]
		if part := s.Part(g.number); part != nil {
			values[i] = cmp.Or(part.Settings[name], values[i])
		}
		if axis := s.axis(name); axis >= 0 {
			values[i] = g.Values[axis]
		}
	}
	return values
}

func (s *summary) sweeps(g *group, name string) bool {
	return slices.Contains(s.Axes(g.number), s.axis(name))
}

// axis is a swept setting's place in the sweep, or -1.
func (s *summary) axis(name string) int {
	return slices.IndexFunc(s.Suite.Sweep, func(a result.Axis) bool { return a.Name == name })
}

// headlines are those that tell something in either run, and any other metric that a suite or a gate names.
func (c *Comparison) headlines() []headline {
	var all []headline
	add := func(h headline) {
		if !slices.ContainsFunc(all, func(other headline) bool { return other.metric == h.metric }) {
			all = append(all, h)
		}
	}
	for _, h := range slices.Concat(c.a.telling(), c.b.telling()) {
		add(h)
	}
	for _, part := range slices.Concat(c.a.parts(), c.b.parts()) {
		for _, metric := range part.Suite.Figures {
			add(c.a.headlineOf(metric))
		}
	}
	for _, g := range c.gates {
		add(headline{g.metric, string(g.metric), "", 1})
	}
	return all
}

func (c *Comparison) judge(metric result.Metric) {
	both := slices.DeleteFunc(slices.Clone(c.matches), func(m match) bool { return !m.a.comparable(metric) || !m.b.comparable(metric) })
	for _, m := range both {
		m.verdicts[metric] = stats.Welch(m.a.samples(metric), m.b.samples(metric), len(both))
	}
}

// Err says why the comparison fails: nothing could be compared, or a gate tripped or could not be judged.
func (c *Comparison) Err() error {
	if len(c.matches) == 0 {
		return errors.New("the runs have no configuration in common")
	}
	var failures []error
	for _, g := range c.gates {
		failures = append(failures, g.apply(c.matches).err())
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if !slices.ContainsFunc(c.matches, func(m match) bool { return len(m.verdicts) > 0 }) {
		return errors.New("no configuration has valid trials in both runs")
	}
	return nil
}
