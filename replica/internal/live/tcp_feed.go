package live

import (
	"fmt"
	"net"
	"time"

	"github.com/highwater-log/highwater/netio"
	"github.com/highwater-log/highwater/replica/config"
)

// marksDelay is how long a new high watermark waits for records to travel with.
// Sending each at once would double the messages of a producer that waits for
// every acknowledgement.
const marksDelay = 10 * time.Millisecond

// linkStall is the longest that one replication message may be under way.
const linkStall = 30 * time.Second

var errSuperseded = fmt.Errorf("the follower has made a newer connection: %w", net.ErrClosed)

// LinkLimits are the bounds for both ends of a replication connection.
func LinkLimits(cfg config.Broker) netio.Limits {
	return netio.Limits{
		// A full reply, the batch that overfilled it, and every entry's header.
		MaxFrameBytes: cfg.ReplicaFetchResponseMaxBytes + cfg.MaxRequestBytes + 256*cfg.MaxPartitions,
		// The leader speaks after replica.fetch.wait.max.ms at the latest.
		Idle:  cfg.ReplicaFetchWaitMax + 5*time.Second,
		Stall: linkStall,
	}
}

// feedConn carries a Feed over TCP.
type feedConn struct {
	manager *Manager
	conn    *netio.Conn
	feed    *Feed // Nil until the first request names the follower.
	later   *time.Timer
	request FetchRequest
	out     Outbox
}

// ServeFollower returns the handler for a connection that a follower made.
func (m *Manager) ServeFollower(conn *netio.Conn) netio.Handler {
	return &feedConn{manager: m, conn: conn}
}

func (c *feedConn) Handle(frames [][]byte) error {
	defer c.out.Flush()
	for _, frame := range frames {
		if err := c.request.decode(frame); err != nil {
			return err
		}
		if c.feed == nil {
			c.feed = c.manager.OpenFeed(c.request.Follower, c)
		}
		if err := c.feed.Request(&c.request, &c.out); err != nil {
			return err
		}
	}
	return nil
}

func (c *feedConn) Close() {
	if c.feed != nil {
		c.feed.Close()
	}
}

func (c *feedConn) Queue(entries []Entry) {
	reply := c.conn.Reserve(0)
	for i := range entries {
		reply.Bytes = entries[i].appendHeader(reply.Bytes)
		if entries[i].Span.Len() > 0 {
			reply.AppendRange(entries[i].Span)
		}
	}
	reply.Finish()
}

func (c *feedConn) Flush() { c.conn.Flush() }

func (c *feedConn) Later() {
	if c.later == nil {
		c.later = time.AfterFunc(marksDelay, c.feed.SendMarks)
	} else {
		c.later.Reset(marksDelay)
	}
}

func (c *feedConn) Hangup() { c.conn.Close(errSuperseded) }
