package cleaner

import (
	"math"
	"time"

	"github.com/highwater-log/highwater/engine"
)

// Candidate is a log to be compacted.
type Candidate struct {
	Log    *engine.Log
	Policy Policy
	// TombstoneFloor is the lowest offset that some replica may lack. No tombstone
	// at or above it expires, so 0 holds them all and math.MaxInt64 none.
	TombstoneFloor int64
}

// Policy holds a topic's settings for compaction.
type Policy struct {
	MinDirtyRatio   float64
	MinLag          time.Duration
	MaxLag          time.Duration // 0, like math.MaxInt64, is never.
	DeleteRetention time.Duration
}

func (p Policy) hasMaxLag() bool { return p.MaxLag > 0 && p.MaxLag < math.MaxInt64 }

// need is how much a log needs cleaning.
type need struct {
	dirtyRatio float64
	due        bool // The ratio is above the policy's, or a record has waited longer than MaxLag.
}

// assess measures a log's need without any I/O.
func (c Candidate) assess(now time.Time) need {
	return c.plan(c.Log.SealedSegments(), now).need(c.Policy, now.UnixMilli())
}

// plan is the part of a log that a pass may touch.
type plan struct {
	segments      []engine.Segment
	firstDirty    int64
	highWatermark int64
}

func (c Candidate) plan(sealed []engine.Segment, now time.Time) plan {
	whole := plan{sealed, c.Log.FirstDirtyOffset(), c.Log.HighWatermark()}
	return whole.withoutHead(c.Policy.MinLag, now.UnixMilli())
}

// withoutHead stops before the first segment that is not wholly committed, or is
// dirty and too young.
func (p plan) withoutHead(minLag time.Duration, now int64) plan {
	for i, s := range p.segments {
		young := minLag > 0 && s.MaxTimestamp > now-minLag.Milliseconds()
		if s.End > p.highWatermark || young && p.isDirty(s) {
			p.segments = p.segments[:i]
			break
		}
	}
	return p
}

func (p plan) isDirty(s engine.Segment) bool { return s.End > p.firstDirty && s.Size > 0 }

func (p plan) need(policy Policy, now int64) need {
	var dirty, total int64
	overdue := false
	for _, s := range p.segments {
		total += s.Size
		if p.isDirty(s) {
			dirty += s.Size
			overdue = overdue || policy.hasMaxLag() && s.FirstTimestamp < now-policy.MaxLag.Milliseconds()
		}
	}
	ratio := float64(dirty) / float64(max(total, 1))
	return need{ratio, ratio > policy.MinDirtyRatio || overdue}
}

// mergeable returns how many of the leading segments, at least one, become one.
// It goes by their sizes before cleaning.
func mergeable(segments []engine.Segment, limits engine.Config) int {
	first := segments[0]
	size, offsetIndex, timeIndex := first.Size, first.OffsetIndexBytes, first.TimeIndexBytes
	for i, s := range segments[1:] {
		size, offsetIndex, timeIndex = size+s.Size, offsetIndex+s.OffsetIndexBytes, timeIndex+s.TimeIndexBytes
		// An index holds offsets as 32 bits, relative to the segment's base.
		tooFar := s.Size > 0 && s.End-1-first.Base > math.MaxInt32
		if tooFar || size > limits.SegmentBytes || max(offsetIndex, timeIndex) > limits.IndexBytes {
			return i + 1
		}
	}
	return len(segments)
}
