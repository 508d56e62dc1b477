package suite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
)

// prediction is a claim as the suite file states it.
type prediction struct {
	claim  string
	checks []check
}

type check struct {
	result.Check
	origin      string
	where, over selector
}

// selector matches the points that meet all of its conditions.
type selector []condition

// condition allows a setting, or the part, any of some values.
type condition struct {
	key
	name   string // as typed
	values []string
}

// partKey lets a selector treat the part as it treats a setting.
var partKey = key{name: result.PartAxis}

func (s selector) matches(p point) bool {
	return !slices.ContainsFunc(s, func(c condition) bool { return !slices.Contains(c.values, p.value(c.key)) })
}

func (s selector) names(k key) bool {
	return slices.ContainsFunc(s, func(c condition) bool { return c.level == k.level && c.key.name == k.name })
}

// text spells the selector as results do, which name no host.
func (s selector) text(alias func(Target) string) string {
	var words []string
	for _, c := range s {
		values := slices.Clone(c.values)
		for i, value := range values {
			if c.key == targetKey {
				values[i] = alias(Target(value))
			}
		}
		words = append(words, c.name+"="+strings.Join(values, ","))
	}
	return strings.Join(words, " ")
}

// cases finds what the check applies to. A case whose partner is missing or ambiguous has none, and the error tells of the first.
func (c check) cases(points []point) (cases []result.Case, err error) {
	cases = []result.Case{}
	var candidates []int
	for i, p := range points {
		if len(c.over) > 0 && c.over.matches(p) {
			candidates = append(candidates, i)
		}
	}
	for i, p := range points {
		if !c.where.matches(p) {
			continue
		}
		one := result.Case{Configuration: i + 1}
		if len(c.over) > 0 {
			switch partners := c.partners(p, points, candidates); {
			case slices.Equal(partners, []int{i}):
				continue // Its ratio to itself would say nothing.
			case len(partners) == 1:
				one.Partner = partners[0] + 1
			case err != nil:
			case len(partners) == 0:
				err = fmt.Errorf("over: no configuration is the partner of %s", p.label())
			default:
				err = fmt.Errorf("over: both %s and %s could be the partner of %s; name the setting that tells them apart",
					points[partners[0]].label(), points[partners[1]].label(), p.label())
			}
		}
		cases = append(cases, one)
	}
	if len(cases) == 0 {
		err = errors.New("where: it matches no configuration of the suite")
		if slices.ContainsFunc(points, c.where.matches) {
			err = errors.New("over: every configuration that where matches would be its own partner")
		}
	}
	return cases, err
}

// partners are the candidates that agree with p on the axes that both have, apart from those that over names.
// Among several, it prefers those that also agree with what p fixes and they sweep.
func (c check) partners(p point, points []point, candidates []int) []int {
	var loose, tight []int
	for _, i := range candidates {
		other := points[i]
		if other.part != p.part && !c.over.names(partKey) {
			continue
		}
		onShared, onAll := true, true
		for _, g := range other.part.given {
			if g.swept && !c.over.names(g.key) && p.value(g.key) != other.value(g.key) {
				own := indexOf(p.part.given, g.key)
				onShared, onAll = onShared && (own < 0 || !p.part.given[own].swept), false
			}
		}
		if onShared {
			loose = append(loose, i)
		}
		if onAll {
			tight = append(tight, i)
		}
	}
	if len(tight) > 0 {
		return tight
	}
	return loose
}

func (p point) label() string {
	var words []string
	if p.part.Name != "" {
		words = []string{result.PartAxis + "=" + p.part.Name}
	}
	for _, e := range p.values {
		words = append(words, e.Name+"="+e.Value)
	}
	return fmt.Sprintf("%q", strings.Join(words, " "))
}

// checkPredictions makes sure that each check applies to something in the suite as it is written.
// Flags may then take that away, which leaves the check not measured.
func (s Suite) checkPredictions() error {
	if len(s.predictions) == 0 {
		return nil
	}
	all, _ := s.choose(nil)
	parts, _, err := s.planParts(all, nil, Payloads{})
	if err != nil {
		return err
	}
	points, err := expand(parts)
	if err != nil {
		return err
	}
	for _, p := range s.predictions {
		for _, c := range p.checks {
			if _, err := c.cases(points); err != nil {
				return fmt.Errorf("%s: %w", c.origin, err)
			}
		}
	}
	return nil
}

// resolvePredictions ties each check to the plan's configurations.
func (p *Plan) resolvePredictions(points []point) (resolved []result.Prediction) {
	for _, stated := range p.suite.predictions {
		prediction := result.Prediction{Claim: stated.claim}
		for _, c := range stated.checks {
			c.Where, c.Over = c.where.text(p.Alias), c.over.text(p.Alias)
			c.Cases, _ = c.cases(points)
			prediction.Checks = append(prediction.Checks, c.Check)
		}
		resolved = append(resolved, prediction)
	}
	return resolved
}
