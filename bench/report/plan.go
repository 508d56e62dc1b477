package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/highwater-log/highwater/bench/result"
)

// Plan says what a run will measure, as plain text at most 100 columns wide.
func Plan(m *result.Manifest) string {
	lines := wrap(oneLine(m.Suite.Name), "Suite:    ", planIndent)
	if m.Suite.Question != "" {
		lines = append(lines, wrap(oneLine(m.Suite.Question), "Question: ", planIndent)...)
	}
	if len(m.Suite.Parts) == 0 {
		lines = append(lines, sweepLines(m.Suite.Sweep, "Sweep:    ")...)
	}
	lines = append(lines, settingLines(m.Suite.Settings, "Settings: ")...)
	for _, part := range m.Suite.Parts {
		lines = slices.Concat(lines, wrap(strings.TrimSuffix(oneLine(part.Name+": "+part.Question), ":"), "Part:     ", planIndent),
			sweepLines(part.Sweep, "  sweep:  "), settingLines(part.Settings, "  with:   "))
	}
	for _, prediction := range m.Suite.Predictions {
		lines = append(lines, wrap(oneLine(prediction.Claim), "Predicts: ", planIndent)...)
	}
	return strings.Join(lines, "\n") + "\n"
}

const planIndent = "          "

func sweepLines(sweep []result.Axis, prefix string) (lines []string) {
	for _, axis := range sweep {
		lines = append(lines, wrap(oneLine(axis.Name+"="+strings.Join(axis.Values, ", ")), prefix, planIndent)...)
	}
	return lines
}

func settingLines(settings map[string]string, prefix string) []string {
	if len(settings) == 0 {
		return nil
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		pairs = append(pairs, name+"="+settings[name])
	}
	return wrap(oneLine(strings.Join(pairs, " ")), prefix, planIndent)
}
