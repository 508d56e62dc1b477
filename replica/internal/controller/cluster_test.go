package controller

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/meta"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

// testLimit only ends a test that has failed. Sessions outlast it unless a test shortens them,
// so whatever gets fenced was fenced by a probe.
const testLimit = 40 * time.Second

type cluster struct {
	t     *testing.T
	ctx   context.Context
	nodes []*node // node i has id i+1
	logs  logBuffer
	state monitor // guards what the nodes have applied
}

// node is a process with a controller, a broker that only remembers images, or both.
type node struct {
	*cluster
	cfg    config.Broker
	mux    *peer.Mux
	server *Server
	client *Client

	clusterID  string
	cleanEpoch int64
	endOffset  int64 // of each of its logs
	beforeEach func(*meta.Image) error
	image      *meta.Image
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newCluster prepares nodes with the given roles: 'b' for broker, 'c' for controller, 'x' for both.
func newCluster(t *testing.T, roles string, tune ...func(*config.Broker)) *cluster {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), testLimit)
	c := &cluster{t: t, ctx: ctx}
	var voters []config.Voter
	for i, role := range roles {
		n := c.addNode(int32(i+1), role)
		if n.cfg.IsController {
			voters = append(voters, config.Voter{ID: n.cfg.NodeID, Address: n.cfg.PeerAdvertised})
		}
	}
	for _, n := range c.nodes {
		n.cfg.Voters = voters
		for _, change := range tune {
			change(&n.cfg)
		}
	}
	t.Cleanup(func() {
		for _, n := range c.nodes {
			n.kill()
		}
		cancel()
		if t.Failed() {
			t.Log(c.logs.String())
		}
	})
	return c
}

func (c *cluster) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(&c.logs, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (c *cluster) addNode(id int32, role rune) *node {
	cfg, _, err := config.NewBroker(nil)
	c.check(err)
	n := &node{cluster: c, cleanEpoch: -1, mux: must(peer.Listen("127.0.0.1:0", c.logger()))}
	cfg.NodeID, cfg.DataDir, cfg.IsBroker, cfg.IsController = id, c.t.TempDir(), role != 'c', role != 'b'
	cfg.PeerAdvertised, cfg.SessionTimeout, cfg.HeartbeatInterval = n.mux.Addr().String(), 2*testLimit, 100*time.Millisecond
	if len(c.nodes) > 0 {
		cfg.Voters = c.nodes[0].cfg.Voters
	}
	n.cfg = cfg
	c.nodes = append(c.nodes, n)
	return n
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// start starts the nodes, or all of them, and waits until their brokers are ready.
func (c *cluster) start(nodes ...*node) *cluster {
	c.t.Helper()
	if len(nodes) == 0 {
		nodes = c.nodes
	}
	for _, n := range nodes {
		n.launch()
	}
	for _, n := range nodes {
		if n.client != nil {
			c.check(n.readyOrFailed())
		}
	}
	return c
}

func (n *node) readyOrFailed() error {
	select {
	case <-n.client.Ready():
		return nil
	case err := <-n.client.Failed():
		return err
	case <-n.ctx.Done():
		return n.ctx.Err()
	}
}

func (n *node) launch() {
	log := n.logger().With("node", n.cfg.NodeID)
	if n.mux == nil {
		n.mux = must(peer.Listen(n.cfg.PeerAdvertised, log))
	}
	if n.cfg.IsController {
		n.server = must(StartServer(n.cfg, n.mux, log))
	}
	if n.cfg.IsBroker {
		n.client = StartClient(ClientOptions{
			Config: n.cfg, CleanEpoch: n.cleanEpoch, ClusterID: n.clusterID, Log: log, Apply: n.apply,
			LogEnd: func(string, int32) (int32, int64) { return 0, n.endOffset },
		})
		n.cleanEpoch = -1
	}
}

func (n *node) apply(im *meta.Image, epoch int64) error {
	if n.beforeEach != nil {
		if err := n.beforeEach(im); err != nil {
			return err
		}
	}
	n.state.update(func() {
		if n.image != nil && im.Version <= n.image.Version {
			n.t.Errorf("node %d was given version %d after %d", n.cfg.NodeID, im.Version, n.image.Version)
		}
		if got := im.Brokers[n.cfg.NodeID].Epoch; got != epoch {
			n.t.Errorf("node %d at epoch %d was given an image that has it at %d", n.cfg.NodeID, epoch, got)
		}
		n.image, n.clusterID = im, im.ClusterID
	})
	return nil
}

// kill ends a node as the death of its process would: every socket closes, and nothing is said.
func (n *node) kill() {
	if n.mux != nil {
		n.check(n.mux.Close())
	}
	if n.server != nil {
		n.check(n.server.close())
	}
	if n.client != nil {
		n.client.Close()
	}
	n.mux, n.server, n.client = nil, nil, nil
}

func (n *node) stop() error {
	err := n.client.Shutdown(n.ctx)
	n.client.Close()
	n.cleanEpoch = n.client.Epoch()
	if n.server != nil {
		n.check(n.server.Close())
	}
	n.kill()
	return err
}

func (n *node) wipe() {
	n.kill()
	n.check(os.RemoveAll(n.cfg.DataDir))
	n.clusterID, n.endOffset = "", 0
}

// active waits for the active controller.
func (c *cluster) active() *node {
	c.t.Helper()
	for {
		for _, n := range c.nodes {
			if n.server != nil && n.server.Active() {
				return n
			}
		}
		if !pause(c.ctx, time.Millisecond) {
			c.t.Fatal("no controller became active")
		}
	}
}

func (c *cluster) except(gone ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return slices.Contains(gone, n) })
}

// await waits until every running broker has applied an image that is as described, and returns one.
func (c *cluster) await(what string, ok func(*meta.Image) bool) (image *meta.Image) {
	c.t.Helper()
	err := c.state.await(c.ctx, func() bool {
		for _, n := range c.nodes {
			if n.client != nil {
				if image = n.image; image == nil || !ok(image) {
					return false
				}
			}
		}
		return true
	})
	if err != nil {
		c.t.Fatalf("waiting until %s: %v", what, err)
	}
	return image
}

// submit commits a command that may be repeated, and waits until it is applied everywhere.
func (n *node) submit(command meta.Command) *meta.Image {
	n.t.Helper()
	result, err := n.client.Submit(n.ctx, command)
	for err != nil && n.ctx.Err() == nil {
		result, err = n.client.Submit(n.ctx, command)
	}
	n.check(err)
	for _, o := range result.Outcomes {
		n.check(o.Err())
	}
	n.check(n.client.AwaitEverywhere(n.ctx, result.Version))
	n.check(n.client.AwaitVersion(n.ctx, result.Version))
	n.state.Lock()
	defer n.state.Unlock()
	return n.image
}

func (n *node) createTopic(name string, partitions int32, factor int16, settings ...config.Entry) *meta.Image {
	n.t.Helper()
	return n.submit(meta.CreateTopic{Name: name, ID: randomID(), Partitions: partitions, ReplicationFactor: factor, Config: settings})
}

func topicNames(im *meta.Image) []string { return slices.Sorted(maps.Keys(im.Topics)) }

// ledWithout reports whether every partition has a leader, and the broker is in no ISR.
func ledWithout(id int32) func(*meta.Image) bool {
	return func(im *meta.Image) bool {
		for _, t := range im.Topics {
			if slices.ContainsFunc(t.Partitions, func(p meta.Partition) bool { return p.Leader == meta.NoLeader || slices.Contains(p.ISR, id) }) {
				return false
			}
		}
		return true
	}
}
