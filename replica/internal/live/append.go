package live

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
)

// maxWaitingWrites bounds the acks=all batches that a partition holds answers for.
const maxWaitingWrites = 1 << 16

// Write is a producer's validated batch.
type Write struct {
	Batch record.Batch
	// Commit holds the answer until the batch is committed (acks=all), but not
	// past Deadline.
	Commit   bool
	Deadline time.Time
	Waiter   Waiter
}

// Waiter receives the answer to a Write. Its methods must not block.
type Waiter interface {
	// Answer is called once, with the batch's offset, or -1 and an error. The
	// waiter may be reused at once; the Flusher it returns, if not nil, is
	// called after all the answers that are due together.
	Answer(baseOffset int64, err error) Flusher
}

// Flusher sends what has been queued on a connection.
type Flusher interface{ Flush() }

type waitingWrite struct {
	base, end int64
	deadline  time.Time
	waiter    Waiter
	since     time.Time // Zero unless stages are observed.
}

// Append writes the batches in order, sharing one system call, and is done with
// their bytes when it returns. Answers follow from out.Flush, or later.
func (p *Partition) Append(writes []Write, out *Outbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	commitRefusal := p.commitRefusal()
	for _, w := range writes {
		if p.refusal(w, commitRefusal) == nil {
			p.batches = append(p.batches, w.Batch)
		}
	}
	p.results = slices.Grow(p.results[:0], len(p.batches))[:len(p.batches)]
	var appended time.Time
	if len(p.batches) > 0 {
		began := p.manager.beginStage()
		p.log.Append(p.role.Load().LeaderEpoch, p.batches, p.results)
		appended = p.manager.endStage(Appending, began)
		p.recordBytes.Store(bytesPerRecord(p.batches[0]))
		p.batches = slices.Delete(p.batches, 0, len(p.batches))
	}

	unsynced := p.log.AckableEnd() < p.log.EndOffset()
	results := p.results
	for _, w := range writes {
		if err := p.refusal(w, commitRefusal); err != nil {
			out.answer(w.Waiter, -1, err)
			continue
		}
		switch result := results[0]; {
		case result.Err != nil:
			out.answer(w.Waiter, -1, result.Err)
		case w.Commit:
			p.await(waitingWrite{result.BaseOffset, result.EndOffset, w.Deadline, w.Waiter, appended})
		case unsynced:
			out.answerOnceSynced(w.Waiter, result.BaseOffset, p)
		default:
			out.answer(w.Waiter, result.BaseOffset, nil)
		}
		results = results[1:]
	}
	if len(p.results) == 0 {
		return
	}
	now := p.manager.opts.Now()
	if outrun := p.leader.Appended(p.log.EndOffset(), now); outrun {
		p.propose(now)
	}
	p.advance(now, out)
	out.touch(p.cursors)
	if unsynced {
		out.unsynced = append(out.unsynced, p)
	}
}

// markEpoch appends the batch that a new leader may need in order to commit its
// log. If that fails, the next Tick tries again.
func (p *Partition) markEpoch(now time.Time, out *Outbox) {
	if !p.leader.NeedsMarker() {
		return
	}
	r, results := p.role.Load(), make([]engine.Appended, 1)
	p.log.Append(r.LeaderEpoch, []record.Batch{record.LeaderChange(now.UnixMilli(), r.Leader)}, results)
	if err := results[0].Err; err != nil {
		if cause := err.Error(); cause != p.failure {
			p.failure = cause
			p.manager.opts.Log.Error("cannot begin the leader epoch; retrying", "partition", p.id, "cause", cause)
		}
		return
	}
	p.leader.Appended(p.log.EndOffset(), now)
	out.touch(p.cursors)
	out.unsynced = append(out.unsynced, p)
}

func (p *Partition) refusal(w Write, commitRefusal error) error {
	if p.leader == nil || w.Commit {
		return commitRefusal
	}
	return nil
}

// commitRefusal is why an acks=all write may not be appended now, if it may not.
func (p *Partition) commitRefusal() error {
	switch {
	case p.leader == nil:
		return kerr.NotLeaderForPartition
	case p.leader.ShortOfReplicas():
		return kerr.NotEnoughReplicas
	case len(p.waiting) >= maxWaitingWrites:
		return kerr.RequestTimedOut
	}
	return nil
}

// await keeps the list sorted: only a retry ends before the last entry does.
func (p *Partition) await(w waitingWrite) {
	at := len(p.waiting)
	if at > 0 && p.waiting[at-1].end > w.end {
		at, _ = slices.BinarySearchFunc(p.waiting, w.end, func(other waitingWrite, end int64) int {
			return cmp.Compare(other.end, end)
		})
	}
	p.waiting = slices.Insert(p.waiting, at, w)
}

// settle makes the sync that flush.messages owes, outside the lock, so that
// concurrent writers share it.
func (p *Partition) settle(out *Outbox) error {
	err := p.syncIfDue()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader != nil {
		p.advance(p.manager.opts.Now(), out)
	}
	return err
}

func (p *Partition) syncIfDue() error {
	if p.log.AckableEnd() >= p.log.EndOffset() {
		return nil
	}
	defer p.manager.endStage(Syncing, p.manager.beginStage())
	return p.log.SyncIfDue()
}

func (p *Partition) expireWrites(now time.Time, out *Outbox) {
	p.waiting = slices.DeleteFunc(p.waiting, func(w waitingWrite) bool {
		expired := now.After(w.deadline)
		if expired {
			out.answer(w.waiter, -1, kerr.RequestTimedOut)
		}
		return expired
	})
}
