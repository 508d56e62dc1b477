package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/live"
)

// Every Fetch on the client listener is a consumer's, whatever replica id it claims.
func init() { apis[kmsg.Fetch] = api{kmsg.Fetch, 4, 12, (*client).fetch} }

const (
	firstFollowerFetch = 11
	noReplica          = -1
)

// fetchResult is the answer for one partition.
type fetchResult struct {
	source *fetchSource
	live.Committed
	err error
	// redirect is a closer replica, or noReplica.
	redirect int32
	// divergence is set if the consumer has read records that the log has lost.
	divergence *kmsg.FetchResponseTopicPartitionDivergingEpoch
}

// final reports whether waiting would not improve the result.
func (r *fetchResult) final() bool {
	return r.err != nil || r.redirect != noReplica || r.divergence != nil
}

func (c *client) fetch(h header, body []byte) error {
	req := kmsg.NewPtrFetchRequest()
	if err := decode(req, h, body); err != nil {
		return err
	}
	session, err := c.sessionFor(req)
	if err != nil {
		c.sendFetchReply(h, fetchReply{err: err})
		return nil
	}
	if session != c.session {
		defer session.close()
	}
	results := c.poll(session, req)
	c.sendFetchReply(h, fetchReply{sessionID: session.id, results: session.conclude(results)})
	return nil
}

// poll reads until there is enough to answer with, or the wait is over.
func (c *client) poll(session *fetchSession, req *kmsg.FetchRequest) []fetchResult {
	var expiry *time.Timer
	for expired := req.MaxWaitMillis <= 0 || len(session.sources) == 0; ; {
		results, enough := c.readReady(session, req)
		if enough || expired {
			return results
		}
		session.discard(results)
		if expiry == nil {
			// A consumer that has gone is noticed only after the wait.
			expiry = time.NewTimer(min(waitOf(req.MaxWaitMillis), c.cfg.ConnectionMaxIdle))
			defer expiry.Stop()
			session.watch()
		}
		select {
		case <-session.changed:
		case <-expiry.C:
			expired = true
		case <-c.conn.Context().Done():
			expired = true
		}
	}
}

// readReady reads the partitions that may have something new, in turn.
func (c *client) readReady(session *fetchSession, req *kmsg.FetchRequest) (results []fetchResult, enough bool) {
	view, bytes := c.replicas.View(), 0
	room := min(int(req.MaxBytes), c.cfg.FetchMaxBytes)
	results = session.results[:0]
	for _, source := range session.takeReady() {
		result := fetchResult{source: source, redirect: noReplica}
		if result.err = source.resolve(view); result.err == nil {
			// Only the first batch of a reply may exceed the limits.
			c.read(&result, view, req, min(room-bytes, source.maxBytes), bytes == 0)
		}
		bytes += result.Span.Len()
		enough = enough || result.final() || result.Span.Short()
		results = append(results, result)
	}
	session.results = results
	return results, enough || bytes >= int(req.MinBytes)
}

func (c *client) read(result *fetchResult, view *live.View, req *kmsg.FetchRequest, maxBytes int, atLeastOne bool) {
	source := result.source
	reader := live.Reader{LeaderEpoch: source.leaderEpoch, FromFollower: req.Version >= firstFollowerFetch}
	if source.lastEpoch >= 0 {
		epoch, end, err := source.partition.EpochEnd(reader, source.lastEpoch)
		if err == nil && (end < 0 || source.offset < source.partition.Log().StartOffset()) {
			err = kerr.OffsetOutOfRange
		}
		if result.err = err; err != nil {
			return
		}
		if epoch < source.lastEpoch || end < source.offset {
			result.divergence = &kmsg.FetchResponseTopicPartitionDivergingEpoch{Epoch: epoch, EndOffset: end}
		}
	}
	if req.Rack != "" && req.Rack != c.cfg.Rack {
		inRack := func(id int32) bool { return view.Image.Brokers[id].Rack == req.Rack }
		if closer, ok := source.partition.CloserReplica(source.offset, inRack); ok {
			result.redirect = closer
		}
	}
	offset := source.offset
	if result.final() {
		offset, maxBytes, atLeastOne = source.partition.Log().EndOffset(), 0, false // Only the marks are wanted.
	}
	result.Committed, result.err = source.partition.Read(reader, offset, max(maxBytes, 0), atLeastOne)
}
