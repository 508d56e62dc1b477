package broker_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/highwater-log/highwater/replica/broker"
	"github.com/highwater-log/highwater/replica/config"
)

// patience is how long a test waits for what must happen.
const patience = 60 * time.Second

// cluster is brokers 1 to n in this process. Node 1 is also the only controller,
// so that any other may stop.
type cluster struct {
	t        testing.TB
	dir      string
	port     int
	settings []string
	nodes    map[int32]*node
	quiet    bool // A fuzz target may not log through its F.
}

type node struct {
	stop func(cause error)
	done chan error
}

func startCluster(t testing.TB, brokers int32, settings ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, dir: t.TempDir(), port: reservePorts(t), settings: settings, nodes: map[int32]*node{}}
	t.Cleanup(c.haltAll)
	for id := int32(1); id <= brokers; id++ {
		c.start(id)
	}
	c.awaitBrokers()
	return c
}

// reservePorts returns the first of a block of ports, and listens on it to keep
// other tests off the block. The system gives outgoing connections higher ones.
func reservePorts(t testing.TB) int {
	t.Helper()
	const first, last, block = 10000, 18000, 20
	for port := first; port < last; port += block {
		if guard := tryBlock(port, block); guard != nil {
			t.Cleanup(func() { _ = guard.Close() })
			return port
		}
	}
	t.Fatal("no free ports")
	return 0
}

func tryBlock(port, size int) net.Listener {
	guard, err := net.Listen("tcp", loopback(port))
	for i := 1; err == nil && i < size; i++ {
		var probe net.Listener
		if probe, err = net.Listen("tcp", loopback(port+i)); err != nil {
			_ = guard.Close()
			return nil
		}
		_ = probe.Close()
	}
	return guard
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (c *cluster) address(id int32) string     { return loopback(c.port + int(id)) }
func (c *cluster) peerAddress(id int32) string { return loopback(c.port + 10 + int(id)) }
func (c *cluster) dataDir(id int32) string     { return filepath.Join(c.dir, fmt.Sprint("node-", id)) }

func (c *cluster) config(id int32) config.Broker {
	c.t.Helper()
	roles := "broker"
	if id == 1 {
		roles = "broker,controller"
	}
	cfg, _, err := config.NewBroker(entries(append([]string{
		fmt.Sprint("node.id=", id), "process.roles=" + roles, "log.dirs=" + c.dataDir(id), fmt.Sprint("broker.rack=rack-", id),
		"listeners=PLAINTEXT://" + c.address(id) + ",CONTROLLER://" + c.peerAddress(id),
		"controller.listener.names=CONTROLLER", "controller.quorum.voters=1@" + c.peerAddress(1),
	}, c.settings...)))
	if err != nil {
		c.t.Fatal(err)
	}
	return cfg
}

func entries(settings []string) (list []config.Entry) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		list = append(list, config.Entry{Name: name, Value: value})
	}
	return list
}

func (c *cluster) start(id int32) {
	c.t.Helper()
	cfg := c.config(id)
	ctx, stop := context.WithCancelCause(context.Background())
	n := &node{stop: stop, done: make(chan error, 1)}
	c.nodes[id] = n
	log := slog.New(slog.DiscardHandler)
	if !c.quiet {
		log = slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("node", id)
	}
	go func() { n.done <- broker.Run(ctx, cfg, log) }()
}

// stop hands the node's leaderships over first; halt does not.
func (c *cluster) stop(id int32) { c.end(id, context.Canceled) }
func (c *cluster) halt(id int32) { c.end(id, broker.ErrHalt) }

func (c *cluster) end(id int32, cause error) {
	n := c.nodes[id]
	delete(c.nodes, id)
	n.stop(cause)
	if err := <-n.done; err != nil {
		c.t.Errorf("node %d: %v", id, err)
	}
}

func (c *cluster) haltAll() {
	for _, n := range c.nodes {
		n.stop(broker.ErrHalt)
	}
	for id := range c.nodes {
		c.halt(id)
	}
}

// awaitBrokers waits until every running broker lists exactly those that run.
func (c *cluster) awaitBrokers() {
	c.t.Helper()
	for id := range c.nodes {
		conn := c.dial(id)
		eventually(c.t, "the brokers know each other", func() bool { return len(conn.metadata().Brokers) == len(c.nodes) })
		conn.close()
	}
}

// client is franz-go with its defaults, but for noticing changes sooner.
func (c *cluster) client(opts ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.address(1)), kgo.MetadataMinAge(20 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
	}, opts...)...)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(client.Close)
	return client
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}
