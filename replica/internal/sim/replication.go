package sim

import (
	"slices"
	"time"

	"github.com/highwater-log/highwater/replica/internal/live"
)

const (
	redialPause = 50 * ms
	marksDelay  = 10 * ms
	idleLimit   = fetchWait + 400*ms
)

// dialler keeps a Fetcher connected, as Fetcher.Run does over TCP.
type dialler struct {
	*process
	fetcher  *live.Fetcher
	conn     *connection // Nil between connections.
	nextDial time.Duration
}

// attend does whatever the fetcher's goroutines would wake up for.
func (d *dialler) attend() {
	switch {
	case d.conn == nil:
		d.dial()
	case d.elapsed-d.conn.lastReply > idleLimit:
		d.conn.closeAtFollower()
	case d.fetcher.Moved():
		d.conn.request()
	}
}

func (d *dialler) dial() {
	leader := d.cluster.node(d.fetcher.Leader()).process
	if d.elapsed < d.nextDial || leader == nil || d.blocked(d.id, leader.id) || d.blocked(leader.id, d.id) {
		return
	}
	d.conn = &connection{
		follower: d, leader: leader, lastReply: d.elapsed,
		up:   stream{cluster: d.cluster, from: d.id, to: leader.id},
		down: stream{cluster: d.cluster, from: leader.id, to: d.id},
	}
	leader.accepted = append(leader.accepted, d.conn)
	d.fetcher.Restart()
	d.conn.request()
}

// connection joins a Fetcher to a Feed, and is the feed's live.Link. Each end
// closes on its own, and the other goes on until it hears of that.
type connection struct {
	follower  *dialler
	leader    *process
	up, down  stream
	feed      *live.Feed // Nil until the first request.
	hungUp    bool       // By the leader.
	lastReply time.Duration
}

func (c *connection) request() {
	var request live.FetchRequest
	if c.follower.fetcher.Request(&request); c.follower.dead {
		return
	}
	c.up.send(func() { c.leader.run(func() { c.serve(&request) }) })
}

func (c *connection) serve(request *live.FetchRequest) {
	if c.hungUp {
		return
	}
	if c.feed == nil {
		c.feed = c.leader.manager.OpenFeed(request.Follower, c)
	}
	if c.leader.trace != nil {
		for _, at := range request.Positions {
			c.leader.tracef("broker %d hears %d: t-%d epoch %d, log %d..%d of epoch %d, synced %d",
				c.leader.id, request.Follower, at.Key.Index, at.LeaderEpoch, at.LogStart, at.LogEnd, at.LastEpoch, at.SyncedEnd)
		}
	}
	c.leader.withOutbox(func(out *live.Outbox) {
		if err := c.feed.Request(request, out); err != nil {
			c.leader.failf("broker %d refuses a request of %d: %v", c.leader.id, request.Follower, err)
		}
	})
}

// Queue implements live.Link. As with sendfile, spans are read only when the
// network is ready for them.
func (c *connection) Queue(entries []live.Entry) {
	if c.leader.dead {
		return
	}
	entries = slices.Clone(entries)
	c.down.send(func() {
		intact := readSpans(entries) && !c.leader.mishap()
		c.follower.run(func() {
			if intact {
				c.receive(entries)
			} else {
				c.closeAtFollower()
			}
		})
	})
}

func readSpans(entries []live.Entry) (intact bool) {
	intact = true
	for i := range entries {
		e := &entries[i]
		e.Data = make([]byte, e.Span.Len())
		_, err := e.Span.ReadAt(e.Data, 0)
		intact = intact && err == nil
		e.Span.Release()
	}
	return intact
}

func (c *connection) receive(entries []live.Entry) {
	f := c.follower
	if f.conn != c {
		return
	}
	if f.trace != nil {
		for _, e := range entries {
			f.tracef("broker %d is fed by %d: t-%d epoch %d at %d, %d bytes, %+v %+v",
				f.id, c.leader.id, e.Key.Index, e.LeaderEpoch, e.Offset, len(e.Data), e.Judgement, e.Marks)
		}
	}
	c.lastReply = f.elapsed
	f.fetcher.Apply(entries)
	c.request()
}

// Flush implements live.Link.
func (c *connection) Flush() {}

// Later implements live.Link.
func (c *connection) Later() { c.leader.later(marksDelay, c.feed.SendMarks) }

// Hangup implements live.Link.
func (c *connection) Hangup() {
	if !c.hungUp {
		c.hungUp = true
		c.down.send(func() { c.follower.run(c.closeAtFollower) })
	}
}

func (c *connection) closeAtFollower() {
	f := c.follower
	if f.conn != c {
		return
	}
	f.conn, f.nextDial = nil, f.elapsed+redialPause
	c.up.send(func() { c.leader.run(c.closeAtLeader) })
}

func (c *connection) closeAtLeader() {
	if c.hungUp = true; c.feed != nil {
		c.feed.Close()
	}
}
