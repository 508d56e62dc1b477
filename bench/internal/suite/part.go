package suite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// Part is a sweep of its own within a suite. Its layer lies over the suite's, and under the flags.
type Part struct {
	Name, Question string
	Layer
	only    Target // if set, the one target that it can run on
	figures []result.Metric
}

// plannedPart is a part with all that it is given. A suite without parts has one, with no name.
type plannedPart struct {
	Part
	given []given
}

// point is a configuration's place in the sweep.
type point struct {
	part   *plannedPart
	values []config.Entry // one for each of the part's axes
}

var targetKey = key{name: "target"}

// choose returns the parts that the flags ask for, in the suite's order.
func (s Suite) choose(names []string) ([]Part, error) {
	for _, name := range names {
		if err := s.checkPartName(name); err != nil {
			return nil, fmt.Errorf("--part: %w", err)
		}
	}
	if len(s.Parts) == 0 {
		return []Part{{}}, nil
	}
	return slices.DeleteFunc(slices.Clone(s.Parts), func(p Part) bool { return len(names) > 0 && !slices.Contains(names, p.Name) }), nil
}

func (s Suite) checkPartName(name string) error {
	var names []string
	for _, p := range s.Parts {
		names = append(names, p.Name)
	}
	switch {
	case len(names) == 0:
		return errors.New("the suite has no parts")
	case !slices.Contains(names, name):
		return fmt.Errorf("no part is named %.100q; the nearest is %s", name, config.Nearest(name, names))
	}
	return nil
}

// planParts lays the parts over the suite, and the flags over each part. It also tells what the targets rule out.
func (s Suite) planParts(parts []Part, flags []given, payloads Payloads) (planned []*plannedPart, leftOut []string, err error) {
	shared, err := s.check(s.Dir, payloads)
	if err != nil {
		return nil, nil, err
	}
	for _, part := range parts {
		own, err := part.check(s.Dir, payloads)
		if err != nil {
			return nil, nil, err
		}
		p := &plannedPart{part, overlay(unconfine(overlay(shared, own), flags), flags)}
		if err := checkNoAxisIsHidden(p.given); err != nil {
			return nil, nil, err
		}
		remains, narrowed := p.confine()
		if remains {
			planned = append(planned, p)
		}
		if narrowed {
			leftOut = append(leftOut, fmt.Sprintf("part %s runs only on %s, and is left out on other targets", p.Name, p.only))
		}
	}
	if len(planned) == 0 {
		return nil, nil, errors.New("nothing is left to run: " + strings.Join(leftOut, "; "))
	}
	return planned, leftOut, nil
}

// confine drops the targets that the part cannot run on.
func (p *plannedPart) confine() (remains, narrowed bool) {
	if p.only == "" {
		return true, false
	}
	i := indexOf(p.given, targetKey)
	if i < 0 {
		return p.only == Highwater, p.only != Highwater
	}
	all := p.given[i].values
	kept := slices.DeleteFunc(slices.Clone(all), func(e config.Entry) bool { return Target(e.Value) != p.only })
	p.given[i].values = kept
	return len(kept) > 0, len(kept) < len(all)
}

func (p *plannedPart) axes() []given {
	return slices.DeleteFunc(slices.Clone(p.given), func(g given) bool { return !g.swept })
}

// expand lists the points of the parts, one part after another. Within one the last axis turns fastest.
func expand(parts []*plannedPart) ([]point, error) {
	var all []point
	for _, part := range parts {
		points := []point{{part: part}}
		for _, axis := range part.axes() {
			if len(all)+len(points)*len(axis.values) > MaxConfigurations {
				return nil, blame(axis.entry(), fmt.Errorf("this takes the sweep past the limit of %d configurations; split it into several runs", MaxConfigurations))
			}
			var longer []point
			for _, p := range points {
				for _, value := range axis.values {
					longer = append(longer, point{part, append(slices.Clip(p.values), value)})
				}
			}
			points = longer
		}
		if all = append(all, points...); len(all) > MaxConfigurations {
			return nil, fmt.Errorf("part %s takes the sweep past the limit of %d configurations; split it into several runs", part.Name, MaxConfigurations)
		}
	}
	return all, nil
}

// assignments are the values that the point is given, fixed and swept.
func (p point) assignments() []assignment {
	all, swept := make([]assignment, 0, len(p.part.given)), p.values
	for _, g := range p.part.given {
		entry := g.entry()
		if g.swept {
			entry, swept = swept[0], swept[1:]
		}
		all = append(all, assignment{g.key, entry})
	}
	return all
}

// assigned is the value that the point is given for a setting, if any. One that is confined to its target overrides.
func (p point) assigned(k key) (value string, ok bool) {
	all := p.assignments()
	find := func(k key) (string, bool) {
		if i := slices.IndexFunc(all, func(a assignment) bool { return a.key == k }); i >= 0 {
			return all[i].Value, true
		}
		return "", false
	}
	target, _ := find(targetKey)
	for _, only := range []Target{cmp.Or(k.only, Target(target), Highwater), ""} {
		if value, ok := find(key{only, k.level, k.name}); ok {
			return value, true
		}
	}
	return "", false
}

// value is the point's value of a setting, whether that was given or is the default.
func (p point) value(k key) string {
	if k == partKey {
		return p.part.Name
	}
	if value, ok := p.assigned(k); ok {
		return value
	}
	if s, ok := harnessSetting(k.name); ok && k.level == harnessLevel {
		defaults := defaultConfig()
		return s.get(&defaults)
	}
	s, _ := k.clusterSetting()
	return s.Default
}
