package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/highwater-log/highwater/bench/result"
)

// settingDifferences covers what was given, and what both clusters said was in effect, such as a default that changed.
func settingDifferences(a, b *group) []string {
	var inA, inB result.ReadBack
	if a.ReadBack != nil && b.ReadBack != nil {
		inA, inB = *a.ReadBack, *b.ReadBack
	}
	return slices.Concat(
		mapDifferences("", a.Settings, b.Settings),
		mapDifferences("topic.", inEffect(a.Topic, inA.Topic, inB.Topic), inEffect(b.Topic, inB.Topic, inA.Topic)),
		mapDifferences("broker.", inEffect(a.Broker, inA.Broker, inB.Broker), inEffect(b.Broker, inB.Broker, inA.Broker)),
	)
}

// inEffect lays over the given settings those that were read back from both clusters.
func inEffect(given, own, other map[string]string) map[string]string {
	settings := map[string]string{}
	maps.Copy(settings, given)
	for name, value := range own {
		if _, shared := other[name]; shared {
			settings[name] = value
		}
	}
	return settings
}

func mapDifferences(prefix string, before, after map[string]string) (lines []string) {
	either := map[string]string{}
	maps.Copy(either, before)
	maps.Copy(either, after)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if before[name] != after[name] {
			lines = append(lines, fmt.Sprintf("%s%s: was %s, is %s", prefix, name, cmp.Or(before[name], "unset"), cmp.Or(after[name], "unset")))
		}
	}
	return lines
}
