package report

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/highwater-log/highwater/bench/internal/flame"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	topFunctions = 12
	// Up to this many configurations have their brokers' profile shown apart.
	maxOwnProfiles = 3
	// A sample is taken for each 10 ms of CPU, so this much gives a hundred.
	enoughCPU   = time.Second
	thinProfile = "Under a second of CPU gives too few samples to trust the small shares; raise duration."
)

// profiles are the CPU profiles of some configurations, merged by who ran the code.
type profiles struct{ brokers, generator flame.Profile }

func (p *profiles) add(dir string, g *group, raw result.Profiles) error {
	damaged := func(err error) error {
		return fmt.Errorf("%s: %w: a profile of configuration %d: %w", dir, result.ErrDamaged, g.number, err)
	}
	for _, node := range raw.Nodes {
		if err := p.brokers.Add(node); err != nil {
			return damaged(err)
		}
	}
	if len(raw.Generator) > 0 {
		if err := p.generator.Add(raw.Generator); err != nil {
			return damaged(err)
		}
	}
	return nil
}

func readProfiles(dir string, groups []*group) (*profiles, error) {
	var p profiles
	for _, g := range groups {
		raw, err := result.ReadProfiles(dir, g.number)
		if err == nil {
			err = p.add(dir, g, raw)
		}
		if err != nil {
			return nil, err
		}
	}
	return &p, nil
}

func (s *summary) profileSection(dir string) (section, error) {
	sec := section{Title: "Profiles", Notes: []string{
		"CPU profiles from extra trials, which count towards no figure. A frame's width is its share of the CPU time, " +
			"and what it calls lies beneath it. Time in the kernel counts towards the system call.",
	}}
	if !s.Profiled {
		return sec, nil
	}
	all, err := readProfiles(dir, s.where(anyGroup))
	if err != nil {
		return section{}, err
	}
	scope := "all configurations"
	if len(s.groups) == 1 {
		scope = ""
	}
	if len(s.groups) > maxOwnProfiles {
		sec.addProfile("Brokers", scope, &all.brokers)
	} else {
		for _, g := range s.where(anyGroup) {
			own, err := readProfiles(dir, []*group{g})
			if err != nil {
				return section{}, err
			}
			sec.addProfile("Brokers", oneLine(g.label), &own.brokers)
		}
	}
	sec.addProfile("Load generator", scope, &all.generator)
	return sec, nil
}

func (sec *section) addProfile(who, scope string, p *flame.Profile) {
	if p.Total() == 0 {
		return
	}
	if p.Total() < enoughCPU {
		intern(&sec.Notes, thinProfile)
	}
	title := fmt.Sprintf("%s: %s s of CPU", strings.TrimSuffix(who+", "+scope, ", "), threeDigits(p.Total().Seconds()))
	columns := []column{{Title: "function"}, {Title: "itself", Figure: true}, {Title: "with callees", Figure: true}}
	for _, f := range p.Top(topFunctions) {
		for i, text := range []string{oneLine(f.Name), percent(f.Self), percent(f.Total)} {
			columns[i].Cells = append(columns[i].Cells, cell{Text: text})
		}
	}
	graph, top := sec.addChart(title, p.SVG(title)), newTable(columns)
	graph.Wide, graph.Table = true, &top
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// profileShifts says which functions' shares differ most, over the configurations that both runs profiled.
func (c *Comparison) profileShifts() ([]string, error) {
	if !c.a.Profiled || !c.b.Profiled {
		return nil, nil
	}
	var before, after profiles
	for _, m := range c.matches {
		a, errA := result.ReadProfiles(c.a.dir, m.a.number)
		b, errB := result.ReadProfiles(c.b.dir, m.b.number)
		if err := errors.Join(errA, errB); err != nil {
			return nil, err
		}
		if len(a.Generator) == 0 || len(b.Generator) == 0 {
			continue
		}
		if len(a.Nodes) == 0 || len(b.Nodes) == 0 {
			a.Nodes, b.Nodes = nil, nil
		}
		if err := errors.Join(before.add(c.a.dir, m.a, a), after.add(c.b.dir, m.b, b)); err != nil {
			return nil, err
		}
	}
	return append(shiftLines("brokers", &before.brokers, &after.brokers), shiftLines("load generator", &before.generator, &after.generator)...), nil
}

func shiftLines(who string, before, after *flame.Profile) []string {
	shifts := flame.Difference(before, after, topFunctions)
	if len(shifts) == 0 || before.Total() == 0 || after.Total() == 0 {
		return nil
	}
	const row = "  %7s %7s %7s  %s"
	lines := []string{"", fmt.Sprintf("Profile of the %s: own shares of %s s of CPU in A and %s s in B",
		who, threeDigits(before.Total().Seconds()), threeDigits(after.Total().Seconds())), fmt.Sprintf(row, "A", "B", "B-A", "function")}
	for _, s := range shifts {
		line := fmt.Sprintf(row, percent(s.Before), percent(s.After), fmt.Sprintf("%+.1f", 100*(s.After-s.Before)), oneLine(s.Name))
		lines = append(lines, runewidth.Truncate(line, terminalWidth, "..."))
	}
	if min(before.Total(), after.Total()) < enoughCPU {
		lines = append(lines, "  "+thinProfile)
	}
	return lines
}
