package suite

import (
	"slices"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/replica/config"
)

// SettingNames lists, in order and without prefixes, the settings that a run of highwater takes.
func SettingNames() []string {
	names := slices.Concat(config.TopicNames(), slices.DeleteFunc(config.BrokerNames(), cluster.IsReserved))
	for _, s := range settings {
		names = append(names, s.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
