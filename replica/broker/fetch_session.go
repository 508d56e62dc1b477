package broker

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/live"
)

// Session epochs with a meaning of their own.
const (
	openSession = 0
	noSession   = -1
)

// noEpoch skips the check of the leader epoch. In a Fetch, so does any negative one.
const noEpoch = -1

// fetchSession is the partitions that a consumer reads. They tell it when they
// change, so an idle one costs nothing. A session lives as long as its
// connection; a Fetch that asks for none has one of its own, with id 0.
type fetchSession struct {
	id, nextEpoch int32
	sources       map[topicPartition]*fetchSource
	// full means that the next reply lists every partition, in the request's order.
	full     bool
	ordered  []*fetchSource // Of a full request.
	watching bool
	results  []fetchResult // Scratch, as is taken.
	taken    []*fetchSource

	mu      sync.Mutex
	ready   []*fetchSource // May have something to report, longest waiting first.
	changed live.Signal
}

type topicPartition struct {
	topic string
	index int32
}

// fetchSource is a consumer's place in one partition.
type fetchSource struct {
	session *fetchSession
	topicPartition
	offset                 int64
	maxBytes               int
	leaderEpoch, lastEpoch int32

	partition *live.Partition // Nil until resolved.
	// What the consumer was last told.
	logStart, highWatermark int64
	isReady                 bool // Guarded by the session's lock.
}

// sessionFor returns the session that req continues or begins, updated by it.
func (c *client) sessionFor(req *kmsg.FetchRequest) (*fetchSession, error) {
	if req.SessionEpoch == openSession || req.SessionEpoch == noSession {
		return c.beginSession(req), nil
	}
	s := c.session
	switch {
	case s == nil || s.id != req.SessionID:
		return nil, kerr.FetchSessionIDNotFound
	case s.nextEpoch != req.SessionEpoch:
		return nil, kerr.InvalidFetchSessionEpoch
	}
	s.update(req)
	if !c.mayKeep(s, req) {
		c.endSession()
		return nil, kerr.FetchSessionIDNotFound
	}
	if len(s.sources) == 0 {
		c.endSession()
		return &fetchSession{}, nil
	}
	s.nextEpoch = s.nextEpoch%math.MaxInt32 + 1
	return s, nil
}

func (c *client) beginSession(req *kmsg.FetchRequest) *fetchSession {
	wanted := req.Version >= 7 && req.SessionEpoch == openSession
	if c.session != nil && (wanted || c.session.id == req.SessionID) {
		c.endSession()
	}
	s := &fetchSession{sources: map[topicPartition]*fetchSource{}, full: true, changed: make(live.Signal, 1)}
	s.update(req)
	if wanted && c.mayKeep(s, req) && c.sessionSlots.TryAcquire(1) {
		s.id, s.nextEpoch, s.watching = rand.Int32N(math.MaxInt32)+1, 1, true
		c.session = s
	}
	return s
}

// mayKeep bounds a session's memory: the number of its sources, and the names that req adds.
func (c *client) mayKeep(s *fetchSession, req *kmsg.FetchRequest) bool {
	const longestTopicName = 249
	return len(s.sources) <= c.cfg.MaxPartitions &&
		!slices.ContainsFunc(req.Topics, func(t kmsg.FetchRequestTopic) bool { return len(t.Topic) > longestTopicName })
}

func (c *client) endSession() {
	if c.session != nil {
		c.session.close()
		c.session = nil
		c.sessionSlots.Release(1)
	}
}

func (s *fetchSession) update(req *kmsg.FetchRequest) {
	for _, topic := range req.Topics {
		for _, asked := range topic.Partitions {
			key := topicPartition{topic.Topic, asked.Partition}
			source := s.sources[key]
			if source == nil {
				source = &fetchSource{session: s, topicPartition: key, logStart: -1, highWatermark: -1}
				s.sources[key] = source
				if s.full {
					s.ordered = append(s.ordered, source)
				}
			}
			source.offset, source.maxBytes = asked.FetchOffset, int(asked.PartitionMaxBytes)
			source.leaderEpoch, source.lastEpoch = max(asked.CurrentLeaderEpoch, noEpoch), asked.LastFetchedEpoch
			source.markReady()
		}
	}
	if s.full {
		return
	}
	for _, topic := range req.ForgottenTopics {
		for _, index := range topic.Partitions {
			if source := s.sources[topicPartition{topic.Topic, index}]; source != nil {
				source.attach(nil)
				delete(s.sources, source.topicPartition)
			}
		}
	}
}

// watch has the partitions report their changes, as they do anyway in a lasting
// session. One may have come since the last read.
func (s *fetchSession) watch() {
	if s.watching {
		return
	}
	s.watching = true
	for _, source := range s.ordered {
		source.partition.Watch(source)
	}
	s.changed.Changed()
}

func (s *fetchSession) close() {
	for _, source := range s.sources {
		source.attach(nil)
	}
}

// takeReady returns the sources to read now, valid until the next call.
func (s *fetchSession) takeReady() []*fetchSource {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.changed:
	default:
	}
	s.taken, s.ready = s.ready, s.taken[:0]
	for _, source := range s.taken {
		source.isReady = false
	}
	if s.full {
		return s.ordered
	}
	return slices.DeleteFunc(s.taken, func(source *fetchSource) bool { return s.sources[source.topicPartition] != source })
}

// discard gives up results that were not enough to answer with.
func (s *fetchSession) discard(results []fetchResult) {
	for i := range results {
		results[i].Span.Release()
		if results[i].isNews() {
			results[i].source.markReady()
		}
	}
}

// conclude returns the results that belong in the reply. Sources that found no
// room in it are read first next time, and those that were served last.
func (s *fetchSession) conclude(results []fetchResult) []fetchResult {
	for i := range results {
		if r := &results[i]; r.Span.Len() == 0 && r.Span.Short() {
			r.source.markReady()
		}
	}
	if !s.full {
		results = slices.DeleteFunc(results, func(r fetchResult) bool { return !r.isNews() })
	}
	for i := range results {
		r := &results[i]
		r.source.logStart, r.source.highWatermark = r.marks()
		if r.Span.Len() > 0 || r.final() {
			r.source.markReady()
		}
	}
	s.full, s.ordered = false, nil
	return results
}

// marks are the ends of the log as the reply gives them.
func (r *fetchResult) marks() (logStart, highWatermark int64) {
	if r.err != nil {
		return -1, -1
	}
	return r.LogStart, r.HighWatermark
}

func (r *fetchResult) isNews() bool {
	return r.Span.Len() > 0 || r.final() || r.LogStart != r.source.logStart || r.HighWatermark != r.source.highWatermark
}

// resolve finds the source's partition, which changes if the topic is recreated.
func (source *fetchSource) resolve(view *live.View) error {
	p, err := view.Topic(source.topic).Partition(source.index)
	source.attach(p)
	return err
}

func (source *fetchSource) attach(p *live.Partition) {
	if old := source.partition; old != p && source.session.watching {
		if old != nil {
			old.Unwatch(source)
		}
		if p != nil {
			p.Watch(source)
		}
	}
	source.partition = p
}

// Changed implements live.Watcher.
func (source *fetchSource) Changed() {
	source.markReady()
	source.session.changed.Changed()
}

func (source *fetchSource) markReady() {
	s := source.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if !source.isReady {
		source.isReady = true
		s.ready = append(s.ready, source)
	}
}
