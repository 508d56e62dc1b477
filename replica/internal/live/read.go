package live

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
)

// AnyEpoch is the leader epoch of a client that does not know one.
const AnyEpoch = -1

// Watcher learns that a partition's high watermark, log start or role changed.
type Watcher interface {
	// Changed is called under the partition's lock, and must not block.
	Changed()
}

// Watch reports changes to w until Unwatch.
func (p *Partition) Watch(w Watcher) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watchers == nil {
		p.watchers = map[Watcher]struct{}{}
	}
	p.watchers[w] = struct{}{}
}

// Unwatch undoes Watch.
func (p *Partition) Unwatch(w Watcher) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.watchers, w)
}

func (p *Partition) notifyWatchers() {
	for w := range p.watchers {
		w.Changed()
	}
}

// Reader says who may serve a client, and what it believes the leader epoch is.
type Reader struct {
	LeaderEpoch int32
	// FromFollower allows a replica that does not lead to answer.
	FromFollower bool
}

func (r *role) admits(reader Reader) error {
	switch known := reader.LeaderEpoch != AnyEpoch; {
	case r.retired:
		return kerr.UnknownTopicOrPartition
	case known && reader.LeaderEpoch < r.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	case known && reader.LeaderEpoch > r.LeaderEpoch:
		return kerr.UnknownLeaderEpoch
	case !r.leading && !reader.FromFollower:
		return kerr.NotLeaderForPartition
	}
	return nil
}

// Committed is what a consumer's read returns.
type Committed struct {
	Span                    engine.Span
	LogStart, HighWatermark int64
}

// Read returns committed batches from offset, without taking a lock. With
// atLeastOne, the first batch is returned whole whatever its size.
func (p *Partition) Read(reader Reader, offset int64, maxBytes int, atLeastOne bool) (Committed, error) {
	if err := p.role.Load().admits(reader); err != nil {
		return Committed{}, err
	}
	read := Committed{LogStart: p.log.StartOffset(), HighWatermark: p.log.HighWatermark()}
	var err error
	read.Span, err = p.log.Read(offset, read.HighWatermark, maxBytes, atLeastOne)
	// After an unclean election, uncommitted records can have replaced these.
	if err == nil && p.log.HighWatermark() < read.HighWatermark {
		read.Span.Release()
		return Committed{}, kerr.NotLeaderForPartition
	}
	if errors.Is(err, engine.ErrClosed) {
		err = kerr.UnknownTopicOrPartition
	}
	return read, err
}

// CloserReplica returns an in-sync follower that near accepts and that can serve
// offset, if this broker leads.
func (p *Partition) CloserReplica(offset int64, near func(broker int32) bool) (int32, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader == nil {
		return 0, false
	}
	return p.leader.BestReader(offset, near)
}

// EpochEnd finds where a leader epoch ends, by which a client detects truncation.
func (p *Partition) EpochEnd(reader Reader, epoch int32) (found int32, end int64, err error) {
	if err := p.role.Load().admits(reader); err != nil {
		return -1, -1, err
	}
	found, end = p.log.EpochEnd(epoch)
	return found, end, nil
}

// DeleteBefore moves the log start up to offset, or to the high watermark if
// offset is -1. It returns the offset that LowWatermark will reach.
func (p *Partition) DeleteBefore(offset int64) (int64, error) {
	if err := p.role.Load().admits(Reader{LeaderEpoch: AnyEpoch}); err != nil {
		return -1, err
	}
	highWatermark := p.log.HighWatermark()
	if offset == -1 {
		offset = highWatermark
	}
	switch {
	case !p.Settings().Delete && p.Settings().Compact:
		return -1, kerr.PolicyViolation
	case offset < 0 || offset > highWatermark:
		return -1, kerr.OffsetOutOfRange
	}
	err := p.log.AdvanceStart(offset)
	p.startMoved()
	return offset, err
}

// LowWatermark is the lowest log start among the live replicas.
func (p *Partition) LowWatermark() (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader == nil {
		return -1, kerr.NotLeaderForPartition
	}
	return p.leader.LowWatermark(p.log.StartOffset()), nil
}
