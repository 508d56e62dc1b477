package cleaner

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/highwater-log/highwater/engine"
)

// errOffsetMap means that the offset map is ill-configured or cannot be
// allocated, through no fault of the log.
var errOffsetMap = errors.New("cannot make the offset map")

// Options is all that a pass takes from its surroundings.
type Options struct {
	Now time.Time
	Map MapConfig
	// Pace, unless nil, is told the size of every read and write. It may block,
	// and an error from it ends the pass.
	Pace func(bytes int) error
	// Overlap lets the pass fill its map, write and sync on other goroutines while
	// it reads. Without it the pass is deterministic.
	Overlap bool
}

// Totals is the work of one pass or of many.
type Totals struct {
	BytesRead, BytesWritten int64 // Dirty bytes are read twice.
	RecordsRemoved          int64
	TombstonesExpired       int64 // Among RecordsRemoved.
}

func (t *Totals) add(more Totals) {
	t.BytesRead += more.BytesRead
	t.BytesWritten += more.BytesWritten
	t.RecordsRemoved += more.RecordsRemoved
	t.TombstonesExpired += more.TombstonesExpired
}

// Report describes a pass, or as much of it as was done before an error.
type Report struct {
	Totals
	From, To int64   // The dirty offsets that it took in; To is exclusive.
	Partial  bool    // The map filled at To, and another pass must go on from there.
	Keys     int64   // Distinct, between From and To.
	MapBytes int64   // The size that the map grew to.
	MapLoad  float64 // The share of its entries that were filled.
}

// Clean makes one pass over a log, whether or not it is due. A log may have one
// pass at a time. The error is [engine.ErrAborted] if the log was truncated
// or closed meanwhile. After any error the log is sound, and perhaps partly cleaned.
func Clean(c Candidate, o Options) (Report, error) { return cleanWithin(maxSegmentBytes, c, o) }

func cleanWithin(segmentLimit int64, c Candidate, o Options) (Report, error) {
	log, err := c.Log.BeginPass()
	if err != nil {
		return Report{}, err
	}
	p := &pass{log: log, candidate: c, options: o, segmentLimit: segmentLimit}
	err = p.run(c.plan(log.Segments, o.Now))
	if err != nil && log.Err() != nil {
		err = log.Err() // The cause: a read that truncation cut short is not damage.
	}
	return p.report, err
}

type pass struct {
	log          *engine.Pass
	candidate    Candidate
	options      Options
	report       Report
	segmentLimit int64 // The most bytes that a new segment can hold.

	judge     *judge
	landmarks landmarks
	finalBase int64 // Of the segment that holds the pass's last batch.
	in        []byte
}

func (p *pass) run(plan plan) error {
	if len(plan.segments) == 0 {
		return nil
	}
	end := plan.segments[len(plan.segments)-1].End
	s, err := newSurvey(p.options.Map, min(plan.firstDirty, end), end)
	if err != nil {
		return err
	}
	defer s.latest.free()
	if p.options.Overlap {
		var background sync.WaitGroup
		defer background.Wait()
		// Whatever needs this sync asks for it again, and learns of a failure then.
		background.Go(func() { _ = p.log.Settle() })
	}
	p.landmarks = newLandmarks(p.candidate.Log.ProducerLastOffsets(), plan.highWatermark)
	if err := p.survey(s, plan); err != nil {
		return err
	}
	p.report.From, p.report.To, p.report.Partial = s.from, s.to, s.to < end
	p.report.Keys, p.report.MapBytes = s.latest.keys, s.latest.bytes()
	p.report.MapLoad = float64(s.latest.keys) / float64(s.latest.slots())

	// A dirty tombstone can carry another replica's horizon while older values are
	// still here, and a reader who has just seen one must find the tombstone too.
	floor := min(p.candidate.TombstoneFloor, s.from)
	p.judge = newJudge(s, p.options.Now.UnixMilli(), p.candidate.Policy.DeleteRetention.Milliseconds(), floor)
	covered := slices.DeleteFunc(slices.Clone(plan.segments), func(segment engine.Segment) bool { return segment.Base >= s.to })
	if err := p.rewriteAll(covered); err != nil {
		return err
	}
	return p.log.Finish(max(s.to, plan.firstDirty))
}

// lostToRetention reports whether err means only that the oldest segment left has
// been deleted. The pass goes on without it, or a pass that outlasts the interval
// of retention might never end.
func (p *pass) lostToRetention(s engine.Segment, err error) bool {
	return errors.Is(err, engine.ErrAborted) && p.log.Err() == nil && s.End <= p.candidate.Log.StartOffset()
}

func (p *pass) pace(bytes int) error {
	if p.options.Pace != nil {
		if err := p.options.Pace(bytes); err != nil {
			return err
		}
	}
	return p.log.Err()
}
