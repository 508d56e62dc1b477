package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// readyTimeout leaves room for recovering large logs.
	readyTimeout = 2 * time.Minute
	// askTimeout bounds one question to a broker.
	askTimeout = 2 * time.Second
)

// AwaitReady waits until each broker that is running serves clients and knows of
// the others. It fails at once if a node exits meanwhile, or has failed since
// its launch.
func (c *Cluster) AwaitReady(ctx context.Context) error {
	var up []Node
	for _, n := range c.Nodes() {
		if p := c.latest(n.ID); n.PID != 0 || p != nil && p.exited() && p.failed() && p.state.Exited() {
			up = append(up, n)
		}
	}
	return c.awaitBrokers(ctx, up, func() error {
		for _, n := range up {
			if p := c.latest(n.ID); p.exited() {
				return p.exitError()
			}
		}
		return nil
	})
}

// awaitBrokers waits until the brokers among nodes list one another, or until
// watch, which it calls all the while, returns an error.
func (c *Cluster) awaitBrokers(ctx context.Context, nodes []Node, watch func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, readyTimeout, fmt.Errorf("gave up after %s", readyTimeout))
	defer cancel()
	brokers := slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !n.IsBroker })
	done := make(chan error, 1)
	go func() { done <- c.pollBrokers(ctx, brokers) }()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			if err != nil {
				return err
			}
			return watch()
		case <-ticker.C:
			if err := watch(); err != nil {
				return err
			}
		}
	}
}

func (c *Cluster) pollBrokers(ctx context.Context, brokers []Node) error {
	for _, n := range brokers {
		for {
			reason := checkKnows(ctx, n, brokers)
			if reason == nil {
				break
			}
			if err := pause(ctx); errors.Is(err, context.Canceled) {
				return err
			} else if err != nil {
				return fmt.Errorf("node %d is not ready (%w): %w; %s", n.ID, reason, err, c.latest(n.ID).logTail())
			}
		}
	}
	return nil
}

func checkKnows(ctx context.Context, n Node, brokers []Node) error {
	metadata, err := askMetadata(ctx, n.ClientAddress, false)
	if err != nil {
		return err
	}
	for _, want := range brokers {
		if !lists(metadata, want.ID) {
			return fmt.Errorf("it does not list broker %d", want.ID)
		}
	}
	return nil
}

func lists(metadata *kmsg.MetadataResponse, broker int32) bool {
	return slices.ContainsFunc(metadata.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == broker })
}

// askMetadata asks one broker, once. A client library would retry, back off and
// turn to other brokers.
func askMetadata(ctx context.Context, address string, withTopics bool) (*kmsg.MetadataResponse, error) {
	const version, maxReplyBytes = 8, 64 << 20 // the last version with a fixed-size reply header
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	request := kmsg.MetadataRequest{Version: version}
	if !withTopics {
		request.Topics = []kmsg.MetadataRequestTopic{} // nil asks for all
	}
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID("highwater-cluster"))
	if _, err := conn.Write(formatter.AppendRequest(nil, &request, 0)); err != nil {
		return nil, err
	}
	var header struct{ Size, CorrelationID uint32 }
	if err := binary.Read(conn, binary.BigEndian, &header); err != nil {
		return nil, err
	}
	if header.Size < 4 || header.Size > maxReplyBytes {
		return nil, fmt.Errorf("%s does not speak Kafka's protocol", address)
	}
	body := make([]byte, header.Size-4)
	if _, err := io.ReadFull(conn, body); err != nil {
		return nil, err
	}
	reply := &kmsg.MetadataResponse{Version: version}
	return reply, reply.ReadFrom(body)
}
