package engine

import (
	"maps"
	"math"

	"github.com/highwater-log/highwater/engine/record"
)

// producerWindow is the most batches that an idempotent producer has in flight.
const producerWindow = 5

type producerBatch struct {
	FirstSequence, LastSequence int32
	BaseOffset, LastOffset      int64
}

type producer struct {
	Epoch    int16
	Count    uint8
	LastSeen int64                         // by the clock, since records may carry any timestamp
	Batches  [producerWindow]producerBatch // the first Count, oldest first
}

func (p *producer) latest() producerBatch { return p.Batches[p.Count-1] }

// producers are the idempotent producers of one log, by id.
type producers map[int64]producer

// check decides whether a batch is new, is the retry of an original, or must be
// refused. On a log that was never written nothing can have been forgotten, so
// an unknown producer must start at zero; otherwise a first batch that was
// overtaken by the second would be lost.
func (ps producers) check(b record.Batch, neverWritten bool) (original producerBatch, retry bool, err error) {
	if b.ProducerID() < 0 {
		return original, false, nil
	}
	p, known := ps[b.ProducerID()]
	var expected int32
	switch {
	case !known && !neverWritten:
		return original, false, nil
	case known && b.ProducerEpoch() < p.Epoch:
		return original, false, ErrStaleProducerEpoch
	case known && b.ProducerEpoch() == p.Epoch:
		for _, kept := range p.Batches[:p.Count] {
			if kept.FirstSequence == b.BaseSequence() && kept.LastSequence == b.LastSequence() {
				return kept, true, nil
			}
		}
		expected = (p.latest().LastSequence + 1) & math.MaxInt32
	}
	if b.BaseSequence() != expected {
		return original, false, ErrOutOfOrderSequence
	}
	return original, false, nil
}

// observe takes in the header of a stamped batch.
func (ps *producers) observe(b record.Batch, now int64) {
	if b.ProducerID() < 0 || b.BaseSequence() < 0 {
		return
	}
	if *ps == nil {
		*ps = producers{}
	}
	p := (*ps)[b.ProducerID()]
	if p.Epoch != b.ProducerEpoch() {
		p = producer{Epoch: b.ProducerEpoch()}
	}
	if p.Count == producerWindow {
		copy(p.Batches[:], p.Batches[1:])
		p.Count--
	}
	p.Batches[p.Count] = producerBatch{b.BaseSequence(), b.LastSequence(), b.BaseOffset(), b.LastOffset()}
	p.Count++
	p.LastSeen = now
	(*ps)[b.ProducerID()] = p
}

// expire forgets the producers that have been silent since a time.
func (ps producers) expire(since int64) {
	maps.DeleteFunc(ps, func(_ int64, p producer) bool { return p.LastSeen <= since })
}
