package suite

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// Manifest describes the plan as run.json does. The machine and the time are the caller's to add.
func (p *Plan) Manifest() result.Manifest {
	m := result.Manifest{Suite: p.describeSuite(), Command: p.command(), Seed: p.seed(), Order: p.Order}
	for _, c := range p.Configs {
		recorded := result.Configuration{
			Values: p.columnValues(c, m.Suite.Sweep), Settings: p.harnessSettings(c), Topic: c.Topic,
			Broker: map[string]string{}, SharesMachine: c.Target.IsLocal(),
		}
		for _, e := range c.Broker {
			recorded.Broker[e.Name] = e.Value
		}
		m.Configurations = append(m.Configurations, recorded)
	}
	return m
}

func (p *Plan) describeSuite() result.Suite {
	s := result.Suite{
		Name: p.suite.Name, Question: p.suite.Question, Figures: p.suite.figures,
		Settings: p.fixedSettings(p.parts[0]), Sweep: p.sweep(p.parts[0]), LeftOut: p.leftOut, Predictions: p.predictions,
	}
	if len(p.suite.Parts) == 0 {
		return s
	}
	s.Sweep = nil
	for _, part := range p.parts {
		own := result.Part{Name: part.Name, Question: part.Question, Settings: p.fixedSettings(part), Sweep: p.sweep(part), Figures: part.figures}
		maps.DeleteFunc(s.Settings, func(name, value string) bool {
			same, has := own.Settings[name]
			return !has || same != value
		})
		s.Parts = append(s.Parts, own)
		s.Sweep = unite(s.Sweep, append([]result.Axis{{Name: result.PartAxis, Values: []string{part.Name}}}, own.Sweep...))
	}
	for _, part := range s.Parts {
		for name := range s.Settings {
			delete(part.Settings, name)
		}
	}
	return s
}

func (p *Plan) sweep(part *plannedPart) []result.Axis {
	sweep := []result.Axis{}
	for _, g := range part.axes() {
		sweep = append(sweep, result.Axis{Name: g.entry().Name, Values: p.publicValues(g.values)})
	}
	return sweep
}

// unite adds to a sweep the axes and values that it lacks.
func unite(sweep, more []result.Axis) []result.Axis {
	for _, axis := range more {
		i := slices.IndexFunc(sweep, func(a result.Axis) bool { return a.Name == axis.Name })
		if i < 0 {
			i, sweep = len(sweep), append(sweep, result.Axis{Name: axis.Name})
		}
		for _, value := range axis.Values {
			if !slices.Contains(sweep[i].Values, value) {
				sweep[i].Values = append(sweep[i].Values, value)
			}
		}
	}
	return sweep
}

// columnValues gives a configuration a value on every axis of the run. On one that
// its part lacks, that is the fixed value, or empty where the cluster's default applies.
func (p *Plan) columnValues(c Config, sweep []result.Axis) []string {
	if len(p.suite.Parts) == 0 {
		return p.publicValues(c.values)
	}
	values, harness := []string{c.part.Name}, p.harnessSettings(c)
	for _, axis := range sweep[1:] {
		value, isHarness := harness[axis.Name]
		if k, _ := resolve(axis.Name); !isHarness {
			value, _ = c.assigned(k)
		}
		values = append(values, value)
	}
	return values
}

// Remotes lists the targets on other machines, in the order in which they were given.
func (p *Plan) Remotes() []Target {
	var remotes []Target
	for _, part := range p.parts {
		if i := indexOf(part.given, targetKey); i >= 0 {
			for _, e := range part.given[i].values {
				if t := Target(e.Value); !t.IsLocal() && !slices.Contains(remotes, t) {
					remotes = append(remotes, t)
				}
			}
		}
	}
	return remotes
}

const aliasPrefix = "remote-"

// Alias is what a result calls a target. Results are shared, so they name no host.
func (p *Plan) Alias(t Target) string {
	if i := slices.Index(p.Remotes(), t); i >= 0 {
		return fmt.Sprint(aliasPrefix, i+1)
	} else if !t.IsLocal() {
		return "remote" // Only a prediction names it.
	}
	return string(t)
}

func (p *Plan) publicValues(entries []config.Entry) []string {
	values := []string{}
	for _, e := range entries {
		if e.Name == "target" {
			e.Value = p.Alias(Target(e.Value))
		}
		values = append(values, e.Value)
	}
	return values
}

func (p *Plan) harnessSettings(c Config) map[string]string {
	values := map[string]string{}
	for _, s := range settings {
		values[s.name] = s.get(&c)
	}
	values["target"] = p.Alias(c.Target)
	if c.Target.IsRunning() {
		delete(values, "brokers")
		delete(values, "controllers")
	}
	return values
}

// fixedSettings are those that were given and not swept, over the defaults.
func (p *Plan) fixedSettings(part *plannedPart) map[string]string {
	values := p.harnessSettings(defaultConfig())
	if !slices.ContainsFunc(p.Configs, func(c Config) bool { return c.part == part && !c.Target.IsRunning() }) {
		delete(values, "brokers")
		delete(values, "controllers")
	}
	for _, g := range part.given {
		if g.swept {
			delete(values, g.entry().Name)
		} else {
			values[g.entry().Name] = p.publicValues(g.values)[0]
		}
	}
	return values
}

// command spells a suite file out as flags, so that it works without the file, unless no flag could say what it does.
func (p *Plan) command() string {
	words, flags := []string{"highwater", "run"}, p.flags
	switch s := p.suite; {
	case s.Builtin:
		words = append(words, s.Name)
	case len(s.Parts)+len(s.predictions)+len(s.figures) > 0:
		words = append(words, shellWord("./"+s.file))
	default:
		if flags = p.parts[0].given; len(flags) == 0 {
			words = append(words, "--set", "target=highwater") // With no flag it would run the default suite.
		}
	}
	for _, name := range p.chosen {
		words = append(words, "--part", shellWord(name))
	}
	for _, g := range flags {
		flag, values := "--set", p.publicValues(g.values)
		if g.swept {
			flag = "--sweep"
			for i, value := range values {
				if value == "" || strings.ContainsAny(value, `,"`) {
					values[i] = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
				}
			}
		}
		words = append(words, flag, shellWord(g.entry().Name+"="+strings.Join(values, ",")))
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w.,:=/+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
