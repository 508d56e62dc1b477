package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

const (
	maxInFlight  = 5
	retryBackoff = 60 * ms
	distinctKeys = 26
)

var errNoAnswer = errors.New("no answer")

type acks int

const (
	acksAll acks = -1
	acksOne acks = 1
)

// message is a record. Its timestamp identifies it, since a tombstone has no value.
type message struct {
	timestamp int64
	key       int
	tombstone bool
	batch     *batch
}

func (c *cluster) newMessage(key int, tombstone bool) *message {
	c.lastTimestamp = max(c.lastTimestamp+1, c.now().UnixMilli())
	m := &message{timestamp: c.lastTimestamp, key: key, tombstone: tombstone}
	c.messages[m.timestamp] = m
	return m
}

func (m *message) keyBytes() []byte { return []byte{'a' + byte(m.key)} }

func (m *message) valueBytes() []byte {
	if m.tombstone {
		return nil
	}
	return strconv.AppendInt(nil, m.timestamp-dawn.UnixMilli(), 10)
}

func (m *message) String() string {
	if m.tombstone {
		return fmt.Sprintf("%s=deleted", m.keyBytes())
	}
	return fmt.Sprintf("%s=%s", m.keyBytes(), m.valueBytes())
}

// batch is a producer's write, through all its attempts.
type batch struct {
	messages   []*message
	bytes      record.Batch
	producerID int64 // -1 unless idempotent.

	attempts int
	waiting  bool  // For the answer to the last attempt.
	offset   int64 // -1 until acknowledged.
	err      error // Of the last attempt that ended.
	// era is that of the first leader to receive the batch, and straddles is
	// set if a leader of another era has received it too.
	era       *era
	straddles bool
}

// producer writes to one partition. An idempotent one retries until it succeeds.
type producer struct {
	*cluster
	index  int32
	acks   acks
	leader int32 // As far as it knows.

	identity *record.Producer // Nil unless idempotent.
	// proven is set by the first acknowledgement. A log cannot tell which batch
	// of a stranger is its first, so clients pipeline only after that.
	proven  bool
	pending []*batch
	ackedIn int32 // The highest leader epoch that has acknowledged a batch.
}

func (c *cluster) newProducer(index int32, acks acks, idempotent bool) *producer {
	p := &producer{cluster: c, index: index, acks: acks, leader: c.partition(index).Leader}
	if idempotent {
		p.renewIdentity()
	}
	c.producers = append(c.producers, p)
	return p
}

func (p *producer) renewIdentity() {
	p.identity = &record.Producer{ID: p.Int64()}
	p.proven, p.pending = false, nil
}

func (c *cluster) startLoad() {
	for _, l := range c.ledgers {
		c.newProducer(l.index, acksAll, c.chance(0.8)).keepSending()
		if c.chance(0.6) {
			c.newProducer(l.index, oneOf(c.random, acksOne, acksOne, acksAll), false).keepSending()
		}
	}
}

// keepSending writes in bursts, with lulls long enough for a partition to idle.
func (p *producer) keepSending() {
	p.after(p.between(0, oneOf(p.random, 5*ms, 30*ms, 100*ms, 400*ms)), func() {
		if !p.stormy {
			return
		}
		if len(p.pending) == 0 || len(p.pending) < maxInFlight && (p.proven || p.identity == nil) {
			messages := make([]*message, 1+p.IntN(3))
			for i := range messages {
				messages[i] = p.newMessage(p.fashionableKey(), p.settings.compact && p.chance(0.4))
			}
			p.send(messages...)
		}
		p.keepSending()
	})
}

// fashionableKey moves on with time, so that no later write hides what became of a key.
func (p *producer) fashionableKey() int { return (int(p.elapsed/(250*ms)) + p.IntN(4)) % distinctKeys }

func (p *producer) busy() bool { return len(p.pending) > 0 }

func (p *producer) send(messages ...*message) *batch {
	b := &batch{messages: messages, producerID: -1, offset: -1}
	builder := record.Builder{Producer: p.identity}
	for _, m := range messages {
		m.batch = b
		builder.Add(m.timestamp, m.keyBytes(), m.valueBytes())
	}
	b.bytes = builder.Build(nil)
	if p.identity != nil {
		b.producerID = p.identity.ID
		p.identity.BaseSequence += int32(len(messages))
	}
	p.pending = append(p.pending, b)
	p.request([]*batch{b})
	return b
}

// attempt is one sending of a batch, and its live.Waiter.
type attempt struct {
	*producer
	batch  *batch
	number int
	broker *process
	epoch  int32 // The broker's leader epoch when it took the batch.
	oldest bool  // By then, every earlier batch had been acknowledged, and none by a later leader.
}

func (p *producer) request(batches []*batch) {
	attempts := make([]*attempt, len(batches))
	for i, b := range batches {
		b.attempts, b.waiting = b.attempts+1, true
		attempts[i] = &attempt{producer: p, batch: b, number: b.attempts}
	}
	p.after(requestTimeout+2*tickPeriod, func() {
		for _, a := range attempts {
			a.end(-1, errNoAnswer)
		}
	})
	if p.leader == meta.NoLeader || p.node(p.leader).process == nil {
		return
	}
	broker := p.node(p.leader).process
	p.post(clientEnd, broker.id, func() { broker.run(func() { broker.produce(attempts) }) })
}

func (p *process) produce(attempts []*attempt) {
	r := p.replica(attempts[0].index)
	writes := make([]live.Write, len(attempts))
	for i, a := range attempts {
		if a.broker = p; r == nil {
			a.Answer(-1, kerr.NotLeaderForPartition)
			continue
		}
		var leading bool
		if a.epoch, leading = r.Leadership(); leading {
			p.ledgerOf(r).noteAttempt(a.batch, a.epoch)
		}
		a.oldest = a.busy() && a.pending[0] == a.batch && a.epoch >= a.ackedIn
		writes[i] = live.Write{Batch: slices.Clone(a.batch.bytes), Commit: a.acks == acksAll, Deadline: p.now().Add(requestTimeout), Waiter: a}
	}
	if r != nil {
		p.withOutbox(func(out *live.Outbox) { r.Append(writes, out) })
	}
}

// Answer implements live.Waiter. An acknowledgement binds the cluster from
// the moment it is sent.
func (a *attempt) Answer(offset int64, err error) live.Flusher {
	if a.broker.dead {
		return nil
	}
	if a.trace != nil {
		a.tracef("broker %d answers %v for t-%d with acks=%d: offset %d, error %v", a.broker.id, a.batch.messages, a.index, a.acks, offset, err)
	}
	if err == nil {
		a.ackedIn = max(a.ackedIn, a.epoch)
		a.ledgers[a.index].acknowledge(a, offset)
	} else if offset != -1 {
		a.failf("a refusal (%v) carries offset %d", err, offset)
	}
	a.post(a.broker.id, clientEnd, func() {
		if a.oldest && errors.Is(err, engine.ErrOutOfOrderSequence) && a.current() {
			a.startAfresh(a.batch)
		}
		a.end(offset, err)
	})
	return nil
}

func (a *attempt) current() bool {
	return a.batch.waiting && a.batch.attempts == a.number && slices.Contains(a.pending, a.batch)
}

func (a *attempt) end(offset int64, err error) {
	if !a.current() {
		return
	}
	b := a.batch
	b.waiting, b.offset, b.err = false, offset, err
	if err != nil {
		a.leader = a.partition(a.index).Leader
	}
	if err != nil && a.identity != nil {
		a.after(retryBackoff, a.retry)
	}
	a.proven = a.proven || err == nil
	// The window of an idempotent producer starts at its oldest unanswered batch.
	for a.busy() && !a.pending[0].waiting && (a.identity == nil || a.pending[0].err == nil) {
		a.pending = a.pending[1:]
	}
}

func (p *producer) retry() {
	failed := slices.DeleteFunc(slices.Clone(p.pending), func(b *batch) bool { return b.waiting || b.err == nil })
	if len(failed) > 0 {
		p.request(failed)
	}
}

// startAfresh is a client's way out when a leader has lost track of its sequence.
func (p *producer) startAfresh(refused *batch) {
	if !p.ledgers[p.index].mayForgetProducers() {
		p.failf("the retry of %v is refused as out of order, though every batch before it was acknowledged", refused.messages)
	}
	p.renewIdentity()
}
