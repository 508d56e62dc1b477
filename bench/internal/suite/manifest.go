package suite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// Manifest describes the plan as run.json does. The machine and the time are the caller's to add.
func (p *Plan) Manifest() result.Manifest {
	m := result.Manifest{
		Suite:   result.Suite{Name: p.suite.Name, Question: p.suite.Question, Settings: p.fixedSettings(), Sweep: []result.Axis{}},
		Command: p.command(), Seed: p.seed(), Order: p.Order,
	}
	for _, g := range p.given {
		if g.swept {
			m.Suite.Sweep = append(m.Suite.Sweep, result.Axis{Name: g.entry().Name, Values: p.publicValues(g.values)})
		}
	}
	for _, c := range p.Configs {
		recorded := result.Configuration{
			Values: p.publicValues(c.values), Settings: p.harnessSettings(c), Topic: c.Topic,
			Broker: map[string]string{}, SharesMachine: c.Target.IsLocal(),
		}
		for _, e := range c.Broker {
			recorded.Broker[e.Name] = e.Value
		}
		m.Configurations = append(m.Configurations, recorded)
	}
	return m
}

// Remotes lists the targets on other machines, in the order in which they were given.
func (p *Plan) Remotes() []Target {
	var remotes []Target
	if i := indexOf(p.given, key{name: "target"}); i >= 0 {
		for _, e := range p.given[i].values {
			if t := Target(e.Value); !t.IsLocal() {
				remotes = append(remotes, t)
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
func (p *Plan) fixedSettings() map[string]string {
	values := p.harnessSettings(defaultConfig())
	if !slices.ContainsFunc(p.Configs, func(c Config) bool { return !c.Target.IsRunning() }) {
		delete(values, "brokers")
		delete(values, "controllers")
	}
	for _, g := range p.given {
		if g.swept {
			delete(values, g.entry().Name)
		} else {
			values[g.entry().Name] = p.publicValues(g.values)[0]
		}
	}
	return values
}

// command spells a suite file out as flags, so that it works without the file.
func (p *Plan) command() string {
	words := []string{"highwater", "run"}
	if p.suite.Builtin {
		words = append(words, p.suite.Name)
	} else if len(p.given) == 0 {
		words = append(words, "--set", "target=highwater") // With no flag it would run the default suite.
	}
	for _, g := range p.given {
		if p.suite.Builtin && !g.fromFlag {
			continue
		}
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
