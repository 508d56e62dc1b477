package suite

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/highwater-log/highwater/bench/internal/load"
)

// checkChain refuses what the bare chain could only ignore.
func (c *Config) checkChain() error {
	if c.Target != Chain {
		return nil
	}
	for _, need := range []struct {
		isMet         bool
		setting, lack string
	}{
		{c.spec.Workload == load.Stream, "workload=stream", "only replicates"},
		{c.spec.Consumers == 0, "consumers=0", "is read only after a trial"},
		{c.spec.Acks == load.AcksAll, "acks=all", "always waits for every follower"},
		{!c.spec.Idempotent, "enable.idempotence=false", "keeps no producer state"},
		{c.Controllers == 0, "controllers=0", "has no controller"},
		{len(c.Faults) == 0, "faults=none", "cannot recover"},
		{c.PageCache == Warm, "page.cache=warm", "is read only after a trial"},
	} {
		if !need.isMet {
			return fmt.Errorf("the chain %s, and needs %s", need.lack, need.setting)
		}
	}
	names := slices.Sorted(maps.Keys(c.Topic))
	// Waiting for every replica honours any minimum that the replicas can meet.
	if minimum, _ := strconv.Atoi(c.Topic["min.insync.replicas"]); minimum > c.ReplicationFactor {
		return fmt.Errorf("the chain cannot meet min.insync.replicas=%d with replication.factor=%d", minimum, c.ReplicationFactor)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "min.insync.replicas" })
	for _, e := range c.Broker {
		names = append(names, e.Name)
	}
	if len(names) > 0 {
		return fmt.Errorf("the chain lacks the setting %s; write highwater:%[1]s or kafka:%[1]s to confine it", names[0])
	}
	return nil
}
