package live

import (
	"context"
	"encoding/binary"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/highwater-log/highwater/netio"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

const (
	dialTimeout = 2 * time.Second
	// redialPause is cut short by new metadata.
	redialPause = 100 * time.Millisecond
)

// Run keeps the fetcher connected to its leader over TCP, for as long as there
// is a partition to follow there, until ctx ends.
func (f *Fetcher) Run(ctx context.Context) {
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if !f.idle() {
			err := f.connect(ctx)
			f.manager.opts.Log.Debug("replication connection ended", "leader", f.leader, "cause", err)
			retry = time.After(redialPause)
		}
		select {
		case <-ctx.Done():
		case <-f.wake:
		case <-retry:
		}
	}
}

// fetcherConn carries a Fetcher over TCP.
type fetcherConn struct {
	fetcher *Fetcher
	conn    *net.TCPConn

	mu      sync.Mutex // Keeps requests in the order they were made.
	sender  *netio.Sender
	request FetchRequest
	frame   []byte
}

func (f *Fetcher) connect(ctx context.Context) error {
	view := f.manager.View()
	dialCtx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := peer.Dial(dialCtx, view.Image.Brokers[f.leader].PeerAddress, peer.Replication, view.Config.NodeID)
	if err != nil {
		return err
	}
	defer conn.Close()
	limits := LinkLimits(view.Config)
	sender, err := netio.NewSender(conn, limits)
	if err != nil {
		return err
	}
	c := &fetcherConn{fetcher: f, conn: conn, sender: sender}
	f.Restart()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.applyReplies(limits) })
	group.Go(func() error {
		defer conn.Close()
		return c.reportChanges(ctx)
	})
	return group.Wait()
}

// applyReplies is the steady state: read, append, and acknowledge, all on one goroutine.
func (c *fetcherConn) applyReplies(limits netio.Limits) error {
	reader, err := netio.NewReader(c.conn, limits)
	if err != nil {
		return err
	}
	defer reader.Release()
	var entries []Entry
	for {
		if err := c.sendRequest(); err != nil {
			return err
		}
		frames, err := reader.Next()
		if err != nil {
			return err
		}
		for _, frame := range frames {
			if entries, err = decodeReply(entries, frame); err != nil {
				return err
			}
		}
		c.fetcher.Apply(entries)
		entries = emptied(entries)
	}
}

// reportChanges tells the leader of a new partition without waiting for a reply.
func (c *fetcherConn) reportChanges(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })() // Ends a stuck write.
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.fetcher.wake:
		}
		if c.fetcher.Moved() {
			if err := c.sendRequest(); err != nil {
				return err
			}
		}
	}
}

func (c *fetcherConn) sendRequest() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fetcher.Request(&c.request)
	c.frame = c.request.appendTo(append(c.frame[:0], 0, 0, 0, 0))
	binary.BigEndian.PutUint32(c.frame, uint32(len(c.frame)-4))
	return c.sender.Send(c.frame)
}
