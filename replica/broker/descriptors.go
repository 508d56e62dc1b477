package broker

import (
	"math"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// descriptorsPerReplica is a segment and its two indexes.
	descriptorsPerReplica = 3
	// spareDescriptors are left for connections and older segments.
	spareDescriptors = 128
)

// checkDescriptors refuses partitions that this broker's share of could not be
// opened. Created anyway, they would stop every broker that holds them.
func (ch *changes) checkDescriptors(partitions, replicationFactor int) error {
	var limit syscall.Rlimit
	view := ch.replicas.View()
	brokers := len(view.Image.Brokers)
	// What is invalid anyway is for the controller to name.
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || partitions <= 0 || partitions > view.Config.MaxPartitions ||
		replicationFactor <= 0 || replicationFactor > brokers {
		return nil
	}
	share := (partitions*replicationFactor + brokers - 1) / brokers
	needed := (len(view.Hosted())+ch.addedReplicas+share)*descriptorsPerReplica + spareDescriptors
	if needed > int(min(limit.Cur, math.MaxInt32)) {
		return refuse(kerr.PolicyViolation, "broker %d would need %d file descriptors and may open %d; raise `ulimit -n`",
			view.Config.NodeID, needed, limit.Cur)
	}
	ch.addedReplicas += share
	return nil
}
