package broker

import (
	"fmt"
	"math"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
)

// reservedDescriptors are for listeners, other nodes and the controller's files.
const reservedDescriptors = 64

// descriptorsLeft is how many file descriptors a broker with so many replicas
// has for clients. A replica holds one, and more while it rolls or is read back.
func descriptorsLeft(replicas int) (left, limit int) {
	rlimit := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &rlimit) // It fails only on a bad argument.
	limit = int(min(rlimit.Cur, math.MaxInt32))
	return limit - reservedDescriptors - replicas - replicas/4, limit
}

// admitClient keeps connections from taking the descriptors that logs need. It
// always leaves room for a few, so that topics can be deleted.
func (b *broker) admitClient(open int) error {
	const few = 8
	if open >= b.cfg.MaxConnections {
		return fmt.Errorf("max.connections is %d", b.cfg.MaxConnections)
	}
	if left, limit := descriptorsLeft(len(b.replicas.View().Hosted())); open >= max(left, few) {
		return fmt.Errorf("%d connections are all that %d file descriptors leave room for; raise `ulimit -n`", open, limit)
	}
	return nil
}

// checkDescriptors refuses partitions if this broker could not open its share.
func (ch *changes) checkDescriptors(partitions, replicationFactor int) error {
	view := ch.replicas.View()
	brokers := len(view.Image.Brokers)
	if partitions <= 0 || partitions > view.Config.MaxPartitions || replicationFactor <= 0 || replicationFactor > brokers {
		return nil // What is invalid anyway is for the controller to name.
	}
	share := (partitions*replicationFactor + brokers - 1) / brokers
	replicas, connections := len(view.Hosted())+ch.addedReplicas+share, int(ch.clients.Stats().Connections.Load())
	if left, limit := descriptorsLeft(replicas); left < connections {
		return refuse(kerr.PolicyViolation, "%d replicas and %d connections need more than the %d file descriptors of broker %d; raise `ulimit -n`",
			replicas, connections, limit, view.Config.NodeID)
	}
	ch.addedReplicas += share
	return nil
}
