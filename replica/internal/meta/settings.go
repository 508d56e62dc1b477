package meta

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/config"
)

const (
	minISRSetting  = "min.insync.replicas"
	uncleanSetting = "unclean.leader.election.enable"
)

// Defaults are the settings in a node's own file that decisions depend on. They travel in
// commands because nodes' files may differ, and their images must not.
type Defaults struct {
	MinInsyncReplicas     int
	UncleanLeaderElection bool
	MaxPartitions         int // in the whole cluster; only the controller's counts, and 0 is no limit
}

// Activate is the first command of each newly active controller.
type Activate struct {
	ClusterID string // taken only if the cluster has none yet
	Defaults  Defaults
}

func (c Activate) apply(d *draft) Result {
	if d.ClusterID == "" {
		d.ClusterID, d.changed = c.ClusterID, true
	}
	if d.Defaults != c.Defaults {
		d.Defaults, d.changed = c.Defaults, true
		d.settleAll(nil)
	}
	return only(Outcome{})
}

// MinISR is the topic's min.insync.replicas, capped by its replica count. A leader must not raise
// the high watermark while its ISR is smaller: the eligible leader replicas rest on that.
// Where only the nodes' files set it, the highest value holds for all. It is 0 under majority
// commit, where it does not apply.
func (im *Image) MinISR(t *Topic) int {
	if t.CommitsByMajority() {
		return 0
	}
	var minISR int
	if value, ok := lookup(minISRSetting, t.Config, im.ClusterConfig); ok {
		minISR, _ = strconv.Atoi(value) // checked by checkSettings
	} else {
		minISR = im.Defaults.MinInsyncReplicas
		for _, b := range im.Brokers {
			minISR = max(minISR, b.Defaults.MinInsyncReplicas)
		}
	}
	return max(1, min(minISR, len(t.Partitions[0].Replicas)))
}

// allowsUnclean reports whether candidate may lead a partition of t without being eligible.
func (im *Image) allowsUnclean(t *Topic, candidate int32) bool {
	if value, ok := lookup(uncleanSetting, t.Config, im.BrokerConfig[candidate], im.ClusterConfig); ok {
		return strings.EqualFold(value, "true")
	}
	return im.Defaults.UncleanLeaderElection || im.Brokers[candidate].Defaults.UncleanLeaderElection
}

// lookup returns the value in the first of the levels that has the setting.
func lookup(name string, levels ...[]config.Entry) (string, bool) {
	for _, entries := range levels {
		for _, e := range entries {
			if e.Name == name {
				return strings.TrimSpace(e.Value), true
			}
		}
	}
	return "", false
}

// AlterConfig changes the settings of a topic or, if Topic is empty, of a broker or [ClusterWide].
// The submitting broker checks the values.
type AlterConfig struct {
	Topic   string
	Broker  int32
	Set     []config.Entry
	Delete  []string
	Replace bool // drop every setting that is not in Set
}

func (c AlterConfig) apply(d *draft) Result {
	current, o := c.target(d)
	if o.Code != 0 {
		return only(o)
	}
	var kept []config.Entry
	if !c.Replace {
		kept = slices.DeleteFunc(slices.Clone(current), func(e config.Entry) bool { return slices.Contains(c.Delete, e.Name) })
	}
	next := canonical(append(kept, c.Set...))
	if c.Topic != "" {
		if next, o = c.keepCommitRule(current, next); o.Code != 0 {
			return only(o)
		}
	}
	if o := checkSettings(next); o.Code != 0 || slices.Equal(next, current) {
		return only(o)
	}
	d.changed = true
	switch {
	case c.Topic != "":
		t := d.editTopic(c.Topic)
		t.Config = next
		d.settleTopic(t, nil)
		return only(Outcome{})
	case c.Broker == ClusterWide:
		d.ClusterConfig = next
	default:
		d.BrokerConfig = maps.Clone(d.BrokerConfig)
		d.BrokerConfig[c.Broker] = next
	}
	d.settleAll(nil)
	return only(Outcome{})
}

// target returns the settings that c is about.
func (c AlterConfig) target(d *draft) ([]config.Entry, Outcome) {
	if c.Topic != "" {
		if t := d.Topics[c.Topic]; t != nil {
			return t.Config, Outcome{}
		}
		return nil, unknownTopic(c.Topic)
	}
	if c.Broker == ClusterWide {
		return d.ClusterConfig, Outcome{}
	}
	if _, ok := d.Brokers[c.Broker]; !ok {
		return nil, refuse(kerr.InvalidRequest, "no broker has the id %d", c.Broker)
	}
	if _, ok := lookup(minISRSetting, c.Set); ok {
		return nil, refuse(kerr.InvalidConfig, "%s can be set for a topic or the whole cluster, not for one broker", minISRSetting)
	}
	return d.BrokerConfig[c.Broker], Outcome{}
}

// canonical sorts entries by name, keeps the last of each, and drops their origins.
func canonical(entries []config.Entry) []config.Entry {
	values := map[string]string{}
	for _, e := range entries {
		values[e.Name] = e.Value
	}
	var sorted []config.Entry
	for _, name := range slices.Sorted(maps.Keys(values)) {
		sorted = append(sorted, config.Entry{Name: name, Value: values[name]})
	}
	return sorted
}

// checkSettings checks again the one value that would be unsafe to misread.
func checkSettings(entries []config.Entry) Outcome {
	if value, ok := lookup(minISRSetting, entries); ok {
		if n, err := strconv.Atoi(value); err != nil || n < 1 {
			return refuse(kerr.InvalidConfig, "%s must be a number of at least 1, not %q", minISRSetting, value)
		}
	}
	return Outcome{}
}
