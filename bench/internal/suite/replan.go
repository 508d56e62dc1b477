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
	s := Suite{Name: m.Suite.Name, Question: m.Suite.Question, Dir: result.PayloadDir(dir)}
	defaults := (&Plan{}).harnessSettings(defaultConfig())
	for _, name := range slices.Sorted(maps.Keys(m.Suite.Settings)) {
		// A default that is spelt out would bind a running cluster to brokers=3.
		if value, isHarness := defaults[name]; !isHarness || value != m.Suite.Settings[name] {
			s.Settings = append(s.Settings, r.entry(name, m.Suite.Settings[name]))
		}
	}
	for _, swept := range m.Suite.Sweep {
		var axis Axis
		for _, value := range swept.Values {
			axis = append(axis, r.entry(swept.Name, value))
		}
		if len(axis) == 0 {
			return nil, fmt.Errorf("%s: %w: %.100q is swept over no values", r.origin, result.ErrDamaged, swept.Name)
		}
		s.Sweep = append(s.Sweep, axis)
	}
	if r.aliases != len(remotes) {
		return nil, fmt.Errorf("the run measured %d clusters on other machines, and --remote names %d; give it once for each, in order", r.aliases, len(remotes))
	}
	p, err := NewPlan(s, Layer{})
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(p.Manifest().Configurations, m.Configurations, func(a, b result.Configuration) bool { return slices.Equal(a.Values, b.Values) }) {
		return nil, errors.New(r.origin + ": its suite does not give the configurations that it lists")
	}
	p.Order = m.Order
	return p, nil
}

// recorded turns what a result says back into what a user would give.
type recorded struct {
	origin  string
	remotes []string
	aliases int
}

func (r *recorded) entry(name, value string) config.Entry {
	if name == "target" && strings.HasPrefix(value, aliasPrefix) && !strings.Contains(value, ":") {
		if r.aliases++; r.aliases <= len(r.remotes) {
			return config.Entry{Name: name, Value: r.remotes[r.aliases-1], Origin: "--remote"}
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
