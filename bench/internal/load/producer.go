package load

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/verify"
)

// sender is the part of a producer that depends on the client. It reports the
// outcome of every record that it is given to the producer's settle.
type sender interface {
	// connect returns once records can be sent without further set-up.
	connect(ctx context.Context) error
	// enqueue takes one record without blocking.
	enqueue(p *partition, r run)
	// flush says that nothing more is due for now.
	flush()
	// close gives up on what is outstanding.
	close()
}

// producer keeps the books of one client of one topic, and bounds its buffer.
type producer struct {
	trial  *trial
	topic  *topic
	index  uint16
	router *router
	sender sender

	capacity    int64
	outstanding atomic.Int64
	roomAt      int64 // a feeder that found the buffer full resumes at this level, with a batch's worth to add
	room        chan struct{}

	mu      sync.Mutex
	ledgers [][phases]verify.Ledger // by partition
	closed  bool
	closing sync.Once
}

func newProducer(t *trial, topic *topic, index int) *producer {
	partitions := len(topic.partitions)
	random := rand.New(rand.NewPCG(t.spec.Seed, uint64(topic.partitions[0].ordinal*maxClients+index+1)))
	p := &producer{
		trial: t, topic: topic, index: uint16(index),
		router:   newRouter(t.spec, partitions, index, random),
		capacity: t.spec.bufferRecords(partitions),
		room:     make(chan struct{}, 1),
		ledgers:  make([][phases]verify.Ledger, partitions),
	}
	p.roomAt = max(p.capacity-int64(p.router.perBatch), p.capacity/2)
	return p
}

// issue gives identities to count records, which the caller has added to outstanding.
func (p *producer) issue(to *partition, ph phase, due time.Duration, count int64) run {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := p.ledgers[to.index][ph].Issue(count)
	return run{identity: identity{due: due, sequence: first, producer: p.index, phase: ph}, count: count}
}

// offer hands the next record to the client. The caller has seen that there is room.
func (p *producer) offer(ph phase, due time.Duration) {
	index, key := p.router.next()
	to := p.topic.partitions[index]
	p.outstanding.Add(1)
	r := p.issue(to, ph, due, 1)
	r.key = key
	if spec := &p.trial.spec; ph == measured && spec.Workload == Compact {
		// A key of its own keeps the record from superseding another, or being superseded.
		r.key = spec.Keys.Count + r.sequence*int64(spec.Producers) + int64(p.index)
	}
	p.sender.enqueue(to, r)
}

func (p *producer) free() int64 { return p.capacity - p.outstanding.Load() }

// awaitRoom reports false if stop closes first.
func (p *producer) awaitRoom(stop <-chan struct{}) bool {
	for p.outstanding.Load() > p.roomAt {
		select {
		case <-p.room:
		case <-stop:
			return false
		}
	}
	return true
}

// settle books the outcome of runs: an acknowledgement (with acks=0, a completed write) or an error.
func (p *producer) settle(to *partition, now time.Duration, runs []run, err error) {
	acked, failed := err == nil && p.trial.spec.Acks != AcksNone, err != nil && refused(err)
	var records int64
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(runs) == 0 {
		return
	}
	for _, r := range runs {
		records += r.count
		if ledger := &p.ledgers[to.index][r.phase]; acked {
			ledger.Ack(r.sequence, r.count)
		} else if failed {
			ledger.Fail(r.sequence, r.count)
		}
	}
	switch tally := p.trial.tally; {
	case acked:
		tally.acked(to, now, runs)
	case err == nil:
		tally.written(records)
	default:
		tally.failed(err, records)
	}
	if p.outstanding.Add(-records) <= p.roomAt {
		select {
		case p.room <- struct{}{}:
		default:
		}
	}
}

// close ends the books; what is still outstanding keeps an unknown outcome.
func (p *producer) close() {
	p.closing.Do(func() {
		p.sender.close()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.closed = true
		if left := p.outstanding.Load(); left > 0 {
			p.trial.tally.failed(errNoAnswer, left)
		}
	})
}

// perPartition sums a figure of the producers' ledgers, by partition ordinal.
func (t *trial) perPartition(figure func(*[phases]verify.Ledger) int64) []int64 {
	sums := make([]int64, len(t.partitions))
	for _, p := range t.producers {
		p.mu.Lock()
		for i, to := range p.topic.partitions {
			sums[to.ordinal] += figure(&p.ledgers[i])
		}
		p.mu.Unlock()
	}
	return sums
}

// startProducers returns once every producer can send.
func (t *trial) startProducers(ctx context.Context) error {
	for _, topic := range t.topics {
		for index := range t.spec.Producers {
			p := newProducer(t, topic, index)
			if t.spec.Client == Raw {
				p.sender = newRawSender(p)
			} else {
				stock, err := newStockSender(p)
				if err != nil {
					return err
				}
				p.sender = stock
			}
			topic.producers = append(topic.producers, p)
			t.producers = append(t.producers, p)
		}
	}
	return await.Each(t.producers, func(p *producer) error { return p.sender.connect(ctx) })
}

func (t *trial) closeProducers() {
	_ = await.Each(t.producers, func(p *producer) error { p.close(); return nil })
}

func (t *trial) outstanding() (records int64) {
	for _, p := range t.producers {
		records += p.outstanding.Load()
	}
	return records
}
