package live

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

var errTooManyPositions = errors.New("a follower reported more partitions than max.partitions allows")

// Link is the connection that a Feed answers on. Its methods must not block.
type Link interface {
	// Queue takes the next reply, and releases its spans when it has sent them.
	// It must not keep entries.
	Queue(entries []Entry)
	Flusher
	// Later asks for a call of Feed.SendMarks in a few milliseconds.
	Later()
	// Hangup closes the connection, so that the follower makes a new one.
	Hangup()
}

// Feed is the leader's end of one follower's connection. It remembers the
// follower's position in every partition, so that an idle one costs nothing,
// and it is answered by whichever goroutine has news for it.
type Feed struct {
	manager  *Manager
	follower int32
	link     Link

	mu      sync.Mutex
	cursors map[Key]*cursor
	held    []*cursor // Ahead of this broker's metadata, or abandoned.
	touched []*cursor // May have something to send; oldest first.
	entries []Entry   // Scratch for send.

	mayReply bool // A request has come since the last reply.
	urgent   bool // Something in touched cannot wait.
	closed   bool

	// Marks alone wait a moment for records to travel with.
	laterAsked, sentSinceAsked bool
	// quietSince is when a tick first saw no reply since the one before.
	quietSince time.Time
}

// cursor is a follower's place in one partition. The feed's lock guards it.
type cursor struct {
	feed *Feed
	Position
	brokerEpoch, metadataVersion int64

	// partition is set while the position is accepted and awaits its answer.
	partition *Partition
	judgement Judgement
	sent      Marks

	accepted          bool // The position has been passed to its partition.
	readFailed        bool // The last read did, and that has been logged.
	isHeld, isTouched bool // The cursor is in the feed's list of that name.
}

// OpenFeed starts a follower's feed and ends its earlier one, whose late
// requests could otherwise undo newer positions.
func (m *Manager) OpenFeed(follower int32, link Link) *Feed {
	f := &Feed{manager: m, follower: follower, link: link, cursors: map[Key]*cursor{}}
	m.feedsMu.Lock()
	defer m.feedsMu.Unlock()
	feeds := []*Feed{f}
	for _, other := range m.feeds {
		if other.follower == follower {
			other.Close()
			other.link.Hangup()
		} else if !other.isClosed() {
			feeds = append(feeds, other)
		}
	}
	m.feeds = feeds
	return f
}

func (m *Manager) currentFeeds() []*Feed {
	m.feedsMu.Lock()
	defer m.feedsMu.Unlock()
	return m.feeds
}

// Close ends the feed. The follower's acknowledgements so far still count.
func (f *Feed) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed, f.mayReply, f.cursors, f.held, f.touched = true, false, nil, nil, nil
}

func (f *Feed) isClosed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.closed
}

// Request takes the follower's next request. An error ends the connection.
func (f *Feed) Request(req *FetchRequest, out *Outbox) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil
	}
	view := f.manager.View()
	for _, position := range req.Positions {
		c := f.cursors[position.Key]
		if c == nil {
			// Twice the limit leaves room for topics that were just replaced.
			if len(f.cursors) >= 2*max(view.Config.MaxPartitions, len(view.hosted)) {
				return errTooManyPositions
			}
			c = &cursor{feed: f}
			f.cursors[position.Key] = c
		}
		if c.LeaderEpoch != position.LeaderEpoch {
			c.sent = Marks{}
		}
		c.Position, c.brokerEpoch, c.metadataVersion = position, req.BrokerEpoch, req.MetadataVersion
		f.consider(c, view, out)
	}
	f.mayReply = true
	out.wake(f)
	return nil
}

// consider passes a position to its partition, or holds it for newer metadata.
func (f *Feed) consider(c *cursor, view *View, out *Outbox) {
	p := view.byKey(c.Key)
	c.partition, c.accepted = nil, p != nil && p.accept(c, out)
	if c.accepted {
		c.partition = p
		f.touchLocked(c)
	} else if !c.isHeld {
		c.isHeld = true
		f.held = append(f.held, c)
	}
}

// reconsider follows new metadata.
func (f *Feed) reconsider(out *Outbox) {
	f.mu.Lock()
	defer f.mu.Unlock()
	view := f.manager.View()
	maps.DeleteFunc(f.cursors, func(key Key, c *cursor) bool {
		p := view.byKey(key)
		return view.Image.Version >= c.metadataVersion && (p == nil || !p.role.Load().leadsAt(c.LeaderEpoch))
	})
	held := f.held
	f.held = nil
	for _, c := range held {
		c.isHeld = false
		if f.cursors[c.Key] == c && !c.accepted {
			f.consider(c, view, out)
		}
	}
	// A follower that is abandoned while it waits on an idle partition asks nothing more.
	for _, p := range view.hosted {
		if !slices.Contains(p.role.Load().Abandoned, f.follower) {
			continue
		}
		if c := f.cursors[p.key]; c != nil && c.partition != nil {
			f.consider(c, view, out)
		}
	}
	out.wake(f)
}

func (f *Feed) touch(c *cursor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.closed {
		f.touchLocked(c)
	}
}

func (f *Feed) touchLocked(c *cursor) {
	if c.partition == nil {
		return
	}
	newMarks := c.sent != c.partition.marks()
	urgent := c.judgement.Verdict != Matches || c.LogEnd < c.partition.log.EndOffset() || (c.Eager && newMarks)
	f.urgent = f.urgent || urgent
	if (urgent || newMarks) && !c.isTouched {
		c.isTouched = true
		f.touched = append(f.touched, c)
	}
}

// urgency says how much a feed must have to say before it replies.
type urgency int8

const (
	whenUrgent urgency = iota
	whenTouched
	always
)

// SendMarks is the call that Link.Later asked for.
func (f *Feed) SendMarks() {
	f.mu.Lock()
	when := whenTouched
	if f.sentSinceAsked {
		when = whenUrgent // Records are flowing, and the marks will go with them.
	}
	f.laterAsked = false
	f.mu.Unlock()
	f.send(when)
}

// keepAlive answers a follower that has waited long enough, so that both ends
// can tell a quiet connection from a dead one.
func (f *Feed) keepAlive(now time.Time, maxWait time.Duration) {
	f.mu.Lock()
	if f.quietSince.IsZero() {
		f.quietSince = now
	}
	due := now.Sub(f.quietSince) >= maxWait
	f.mu.Unlock()
	if due {
		f.send(always)
	}
}

func (f *Feed) send(when urgency) {
	if f.queueReply(when) {
		f.link.Flush()
	}
}

func (f *Feed) queueReply(when urgency) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.mayReply {
		return false
	}
	if when == whenUrgent && !f.urgent {
		if len(f.touched) > 0 && !f.laterAsked {
			f.laterAsked, f.sentSinceAsked = true, false
			f.link.Later()
		}
		return false
	}
	f.collectEntries()
	if len(f.entries) == 0 && when != always {
		return false
	}
	f.link.Queue(f.entries)
	f.entries = emptied(f.entries)
	f.mayReply, f.sentSinceAsked, f.quietSince = false, true, time.Time{}
	return true
}

// collectEntries answers touched cursors in turn until the reply is full.
func (f *Feed) collectEntries() {
	cfg := &f.manager.opts.Config
	room, taken := cfg.ReplicaFetchResponseMaxBytes, 0
	for ; taken < len(f.touched) && (room > 0 || taken == 0); taken++ {
		c := f.touched[taken]
		c.isTouched = false
		if c.partition == nil {
			continue
		}
		entry, ok := c.partition.entryFor(c, min(room, cfg.ReplicaFetchMaxBytes))
		if !ok {
			continue
		}
		f.entries = append(f.entries, entry)
		room -= entry.Span.Len()
		if entry.Verdict == Matches {
			c.sent = entry.Marks
		}
		if entry.Verdict != Matches || entry.Span.Len() > 0 {
			c.partition = nil // The follower moves, and will say where to.
		}
	}
	f.touched = slices.Delete(f.touched, 0, taken)
	f.urgent = len(f.touched) > 0
}
