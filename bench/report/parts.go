package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
)

// parts views each part as a run of its own, in which configurations and trials keep their numbers.
// A run without parts is its own one part, and so is a search, whose answers are told together.
func (s *summary) parts() []*summary {
	if !s.divided() {
		return []*summary{s}
	}
	var parts []*summary
	for _, part := range s.Suite.Parts {
		parts = append(parts, s.view(part))
	}
	return parts
}

func (s *summary) divided() bool { return len(s.Suite.Parts) > 0 && s.Search == nil }

func (s *summary) view(part result.Part) *summary {
	run := *s.Run
	run.Suite = result.Suite{
		Name: s.Suite.Name, Question: part.Question, Settings: map[string]string{}, Sweep: part.Sweep, Figures: part.Figures,
	}
	maps.Copy(run.Suite.Settings, s.Suite.Settings)
	maps.Copy(run.Suite.Settings, part.Settings)
	if len(part.Figures) == 0 {
		run.Suite.Figures = s.Suite.Figures
	}
	foreign := func(slot result.Slot) bool { return s.Part(slot.Configuration).Name != part.Name }
	run.Order = slices.DeleteFunc(slices.Clone(s.Order), foreign)
	run.Trials = slices.DeleteFunc(slices.Clone(s.Trials), func(t result.Trial) bool { return foreign(t.Slot) })
	view := &summary{Run: &run, part: oneLine(part.Name)}
	for _, g := range s.groups {
		if s.Part(g.number).Name != part.Name {
			continue
		}
		all := g.Values
		g.Values = nil
		for _, axis := range part.Sweep {
			g.Values = append(g.Values, all[s.axis(axis.Name)])
		}
		g.label = view.labelOf(&g, view.allAxes())
		view.groups = append(view.groups, g)
	}
	return view
}

// partSections are those of each part: its answer and table, and beneath them its charts and comparisons.
func (s *summary) partSections(dir string) ([]section, error) {
	var all []section
	for i, part := range s.parts() {
		effects := part.effects()
		sections, err := part.sections(dir, effects)
		if err != nil {
			return nil, err
		}
		lead := section{
			Title: "Answer", Heading: part.heading(), Link: part.part,
			Overview: part.overview(), Findings: part.findings(effects), Tables: part.shownTable(),
		}
		if own := s.Suite.Parts[i].Settings; len(own) > 0 {
			lead.Notes = []string{"With " + spellSettings(own) + "."}
		}
		for j, sec := range slices.Insert(sections, 0, lead) {
			sec.prefix, sec.Minor = fmt.Sprintf("part-%d-", i+1), j > 0
			for k := range sec.Charts {
				sec.Charts[k].File = sec.prefix + sec.Charts[k].File
			}
			all = append(all, sec)
		}
	}
	return all, nil
}

func (s *summary) heading() string { return s.part + ": " + s.question() }

// usualSettings are those that most parts have alike, and the others set or sweep themselves.
func usualSettings(parts []result.Part) map[string]string {
	usual := map[string]string{}
	for _, part := range parts {
		for name, value := range part.Settings {
			alike, silent := 0, 0
			for _, other := range parts {
				_, sets := other.Settings[name]
				if hasSetting(other.Settings, name, value) {
					alike++
				} else if !sets && !slices.ContainsFunc(other.Sweep, func(a result.Axis) bool { return a.Name == name }) {
					silent++
				}
			}
			if silent == 0 && alike > max(2, len(parts)/2) {
				usual[name] = value
			}
		}
	}
	return usual
}

func hasSetting(settings map[string]string, name, value string) bool {
	own, sets := settings[name]
	return sets && own == value
}

func spellSettings(settings map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		pairs = append(pairs, name+"="+cmp.Or(settings[name], `""`))
	}
	return oneLine(strings.Join(pairs, ", "))
}

func (s *summary) leftOut() (lines []string) {
	for _, notice := range s.Suite.LeftOut {
		lines = append(lines, "The "+notice+".")
	}
	return shorten(lines)
}
