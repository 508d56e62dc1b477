package suite

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// Replan returns the plan of the run in dir. A result names no other machine,
// so remotes gives the addresses of remote-1, remote-2 and so on.
func Replan(m *result.Manifest, dir string, remotes []string) (*Plan, error) {
	r := recorded{origin: filepath.Join(dir, "run.json"), remotes: remotes}
	s, err := r.suite(m.Suite)
	if err != nil {
		return nil, err
	}
	s.Dir = result.PayloadDir(dir)
	if len(r.aliases) != len(remotes) {
		return nil, fmt.Errorf("the run measured %d clusters on other machines, and --remote names %d; give it once for each, in order", len(r.aliases), len(remotes))
	}
	p, err := NewPlan(s, Layer{})
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(p.Manifest().Configurations, m.Configurations, func(a, b result.Configuration) bool { return slices.Equal(a.Values, b.Values) }) {
		return nil, errors.New(r.origin + ": its suite does not give the configurations that it lists")
	}
	p.Order, p.leftOut, p.predictions = m.Order, m.Suite.LeftOut, m.Suite.Predictions
	return p, nil
}

// recorded turns what a result says back into what a user would give.
type recorded struct {
	origin  string
	remotes []string
	aliases []string // those met so far
}

func (r *recorded) suite(stored result.Suite) (s Suite, err error) {
	s = Suite{Name: stored.Name, Question: stored.Question, figures: stored.Figures}
	if len(stored.Parts) == 0 {
		s.Layer, err = r.layer(stored.Settings, stored.Sweep)
		return s, err
	}
	for _, part := range stored.Parts {
		settings := map[string]string{}
		maps.Copy(settings, stored.Settings)
		maps.Copy(settings, part.Settings)
		layer, err := r.layer(settings, part.Sweep)
		if err != nil {
			return s, err
		}
		s.Parts = append(s.Parts, Part{Name: part.Name, Question: part.Question, Layer: layer, figures: part.Figures})
	}
	return s, nil
}

func (r *recorded) layer(settings map[string]string, sweep []result.Axis) (l Layer, err error) {
	defaults := (&Plan{}).harnessSettings(defaultConfig())
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		// A default that is spelt out would bind a running cluster to brokers=3.
		if value, isHarness := defaults[name]; !isHarness || value != settings[name] {
			l.Settings = append(l.Settings, r.entry(name, settings[name]))
		}
	}
	for _, swept := range sweep {
		var axis Axis
		for _, value := range swept.Values {
			axis = append(axis, r.entry(swept.Name, value))
		}
		if len(axis) == 0 {
			return l, fmt.Errorf("%s: %w: %.100q is swept over no values", r.origin, result.ErrDamaged, swept.Name)
		}
		l.Sweep = append(l.Sweep, axis)
	}
	return l, nil
}

func (r *recorded) entry(name, value string) config.Entry {
	if name == "target" && strings.HasPrefix(value, aliasPrefix) && !strings.Contains(value, ":") {
		if !slices.Contains(r.aliases, value) {
			r.aliases = append(r.aliases, value)
		}
		if i := slices.Index(r.aliases, value); i < len(r.remotes) {
			return config.Entry{Name: name, Value: r.remotes[i], Origin: "--remote"}
		}
	}
	// A folder from somebody else must not make the run send a file from outside it.
	if k, _ := resolve(name); k.name == "payload" {
		if p, _ := payloadKind.parse(unquote(value)); p.file != "" {
			value = filePrefix + filepath.Base(p.file)
		}
	}
	return config.Entry{Name: name, Value: value, Origin: r.origin}
}
