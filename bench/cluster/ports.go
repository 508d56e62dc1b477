package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"
)

// freePorts returns a first port at which the whole layout fits. It looks below
// the ports that the system gives to outgoing connections, one of which could
// otherwise take a node's port while that node is down.
func freePorts(l layout) (int, error) {
	const lowest, highest, attempts = 20000, 32000, 100
	for range attempts {
		l.Port = lowest + rand.IntN(highest-lowest)
		l.Settings = nil // a metrics.listener does not move with the other ports
		if !slices.ContainsFunc(l.nodes(), func(n Node) bool { return checkPorts(n) != nil }) {
			return l.Port, nil
		}
	}
	return 0, errors.New("found no free ports on 127.0.0.1")
}

// awaitPorts makes sure that no stranger holds a node's ports: the other nodes
// would talk to it, and its answers would pass for this cluster's. It allows a
// process that was just killed the time to let go of them.
func awaitPorts(ctx context.Context, n Node) error {
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	for {
		if err := checkPorts(n); err == nil || pause(ctx) != nil {
			return err
		}
	}
}

func checkPorts(n Node) error {
	for _, address := range []string{n.ClientAddress, n.PeerAddress, n.peerListener, n.MetricsAddress} {
		if address == "" {
			continue
		}
		l, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("node %d cannot have its port: %w", n.ID, err)
		}
		l.Close()
	}
	return nil
}

// pause is the wait between two looks at something that sends no event.
func pause(ctx context.Context) error {
	select {
	case <-time.After(5 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
