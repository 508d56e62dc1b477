package sim

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/highwater-log/highwater/engine/vfs"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

const (
	topic = "t"
	// patience bounds every wait for something that must happen.
	patience = 20 * time.Second
)

// cluster is the whole simulated world.
type cluster struct {
	clock
	random
	network
	storm
	settings settings
	trace    io.Writer
	summary  Summary

	controller *controller
	nodes      []*node // Broker 1 comes first.
	producers  []*producer
	ledgers    []*ledger // By partition.

	// messages are all the records ever made, by timestamp, which is unique.
	messages      map[int64]*message
	lastTimestamp int64
	started       int // Processes so far.
	// supervised nodes are restarted when they exit.
	supervised bool
}

func newCluster(seed uint64, trace io.Writer) *cluster {
	return &cluster{random: random{rand.New(rand.NewPCG(seed, 0))}, trace: trace, messages: map[int64]*message{}}
}

// boot starts the brokers, and creates the topic once all are active.
func (c *cluster) boot(s settings) {
	c.settings = s
	c.tracef("settings %+v", s)
	c.controller = startController(c)
	for id := range int32(s.brokers) {
		n := &node{cluster: c, id: id + 1, disk: vfs.NewMem()}
		c.nodes = append(c.nodes, n)
		n.start()
	}
	for _, n := range c.nodes {
		c.await("the first start of every broker", func() bool { return c.controller.image.Active(n.id) })
	}
	for index := range int32(s.partitions) {
		c.ledgers = append(c.ledgers, newLedger(c, index))
	}
	create := meta.CreateTopic{Name: topic, ID: meta.TopicID{1}, Assignment: s.assignment(), Config: s.topicConfig()}
	if err := c.controller.commit(create).Outcomes[0].Err(); err != nil {
		c.failf("cannot create the topic: %v", err)
	}
}

func (c *cluster) node(id int32) *node { return c.nodes[id-1] }

// partition is what the controller has committed.
func (c *cluster) partition(index int32) *meta.Partition {
	return &c.controller.image.Topics[topic].Partitions[index]
}

func (c *cluster) await(what string, done func() bool) {
	if !c.runUntil(patience, done) {
		c.failf("waited in vain for %s", what)
	}
}

func (c *cluster) tracef(format string, args ...any) {
	if c.trace != nil {
		fmt.Fprintf(c.trace, "%9.3f  %s\n", c.elapsed.Seconds()*1000, fmt.Sprintf(format, args...))
	}
}

// logger sends a broker's own log to the trace.
func (n *node) logger() *slog.Logger {
	if n.trace == nil {
		return slog.New(slog.DiscardHandler)
	}
	dropTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	return slog.New(slog.NewTextHandler(brokerLog{n}, &slog.HandlerOptions{ReplaceAttr: dropTime}))
}

type brokerLog struct{ *node }

func (l brokerLog) Write(line []byte) (int, error) {
	l.tracef("broker %d logs %s", l.id, line[:len(line)-1])
	return len(line), nil
}
