package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
)

// Plan says what a run will measure, as plain text at most 100 columns wide.
func Plan(m *result.Manifest) string {
	lines := wrap(oneLine(m.Suite.Name), "Suite:    ", "          ")
	if m.Suite.Question != "" {
		lines = append(lines, wrap(oneLine(m.Suite.Question), "Question: ", "          ")...)
	}
	for _, axis := range m.Suite.Sweep {
		lines = append(lines, wrap(oneLine(axis.Name+"="+strings.Join(axis.Values, ", ")), "Sweep:    ", "          ")...)
	}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(m.Suite.Settings)) {
		settings = append(settings, name+"="+m.Suite.Settings[name])
	}
	lines = append(lines, wrap(oneLine(strings.Join(settings, " ")), "Settings: ", "          ")...)
	return strings.Join(lines, "\n") + "\n"
}
