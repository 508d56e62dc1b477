package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/engine/record"
)

// maxWriteBytes ends a write early, since past it a system call costs little beside the copy.
const maxWriteBytes = 1 << 20

// pipe is one connection to one partition's leader. Whichever goroutine makes a
// send possible, by adding records or by reading replies, does the write. A
// record is written at most once; while there is no leader, records wait.
type pipe struct {
	trial     *trial
	producer  *producer
	partition *partition
	touched   bool // belongs to the feeder

	// These belong to the goroutine that holds writing.
	writing  sync.Mutex
	encoder  *encoder
	taken    []run
	sizes    []int
	requests net.Buffers
	unsent   net.Buffers
	busy     time.Duration

	mu       sync.Mutex
	conn     *conn // nil while there is none
	quota    *quota
	queued   fifo[run]
	inFlight fifo[run]
	batches  fifo[int] // how many runs each request in flight has
	linger   *time.Timer
}

func (p *pipe) connected() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conn != nil
}

// run keeps the pipe connected and reads its replies until ctx ends.
func (p *pipe) run(ctx context.Context) {
	for ctx.Err() == nil {
		err := p.serve(ctx)
		if ctx.Err() == nil {
			p.trial.tally.requestFailed(fmt.Errorf("producing to %s: %w", p.partition, err))
			await.Time(ctx, retryBackoff)
			p.trial.cluster.refresh(ctx)
		}
	}
}

func (p *pipe) serve(ctx context.Context) error {
	if p.trial.spec.Idempotent { // anew, since a failure leaves a gap in the sequence
		id, err := p.trial.cluster.newProducerID(ctx)
		if err != nil {
			return err
		}
		p.encoder.producer = id
	}
	c, err := p.trial.cluster.dialLeader(ctx, p.partition)
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.conn = c
	p.mu.Unlock()

	var backlog sync.WaitGroup
	backlog.Go(p.pump)
	err = p.readReplies(ctx, c)
	c.close()
	p.mu.Lock()
	p.conn = nil
	p.mu.Unlock()
	backlog.Wait()

	p.writing.Lock() // waits for a write that is under way
	defer p.writing.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	cause := errConnection
	if ctx.Err() != nil {
		cause = errNoAnswer
	}
	p.producer.settle(p.partition, p.trial.now(), p.inFlight.take(p.inFlight.len()), cause)
	p.batches.take(p.batches.len())
	return err
}

func (p *pipe) readReplies(ctx context.Context, c *conn) error {
	var answered []run
	var now time.Duration
	for {
		fresh := c.in.Buffered() == 0
		reply, err := c.readReply()
		if err != nil {
			return err
		}
		if fresh {
			now = p.trial.now()
		}
		code, err := produceErrorCode(reply, p.partition.topic)
		if err != nil {
			return err
		}
		p.mu.Lock()
		if p.batches.len() == 0 {
			p.mu.Unlock()
			return errMalformed
		}
		answered = append(answered[:0], p.inFlight.take(p.batches.take(1)[0])...)
		p.mu.Unlock()

		err = kerr.ErrorForCode(code)
		p.producer.settle(p.partition, now, answered, err)
		if err != nil && (p.trial.spec.Idempotent || leaderMoved(err)) {
			return err
		}
		if c.in.Buffered() > 0 {
			continue // so that one write refills all the room that these replies make
		}
		if err != nil && p.trial.spec.Rate == 0 {
			await.Time(ctx, retryBackoff)
		}
		p.pump()
	}
}

func leaderMoved(err error) bool {
	return errors.Is(err, kerr.NotLeaderForPartition) || errors.Is(err, kerr.UnknownTopicOrPartition) ||
		errors.Is(err, kerr.LeaderNotAvailable) || errors.Is(err, kerr.KafkaStorageError)
}

// pump writes for as long as there are records and room in the window. If
// another goroutine is writing, that one looks again when it has finished.
func (p *pipe) pump() {
	for {
		p.mu.Lock()
		if p.conn == nil || !p.writing.TryLock() {
			p.mu.Unlock()
			return
		}
		c, now := p.conn, p.trial.now()
		if p.take(now); len(p.sizes) == 0 {
			p.writing.Unlock()
			p.mu.Unlock()
			return
		}
		p.mu.Unlock()
		err := p.write(c, now)
		p.writing.Unlock()
		if err != nil {
			c.Close() // the reader reports it and reconnects
			return
		}
	}
}

// take chooses the batches of the next write.
func (p *pipe) take(now time.Duration) {
	spec := &p.trial.spec
	p.taken, p.sizes = p.taken[:0], p.sizes[:0]
	room := min(spec.MaxInFlight-p.batches.len(), 1+maxWriteBytes/(p.encoder.perBatch*spec.RecordSize))
	for len(p.sizes) < room {
		n := min(p.queued.len(), p.encoder.perBatch)
		if n == 0 || n < p.encoder.perBatch && p.lingers(now) {
			break
		}
		p.taken, p.sizes = append(p.taken, p.queued.take(n)...), append(p.sizes, n)
	}
	if p.quota != nil && len(p.sizes) < room {
		p.draw(now, room-len(p.sizes))
	}
	if spec.Acks != AcksNone {
		p.inFlight.push(p.taken...)
		p.batches.push(p.sizes...)
	}
}

// lingers reports whether the oldest record may wait for more, and if so arranges to send it in time.
func (p *pipe) lingers(now time.Duration) bool {
	wait := p.queued.front().due + p.trial.spec.Linger - now
	switch {
	case wait <= 0:
		return false
	case p.linger == nil:
		p.linger = time.AfterFunc(wait, p.pump)
	default:
		p.linger.Reset(wait)
	}
	return true
}

// draw takes full batches from the quota.
func (p *pipe) draw(now time.Duration, batches int) {
	perBatch := int64(p.encoder.perBatch)
	want := int64(batches) * perBatch
	// Counted first, so that nobody sees a spent quota with nothing outstanding too early.
	p.producer.outstanding.Add(want)
	granted, ph := p.quota.claim(want)
	if granted < want {
		p.producer.outstanding.Add(granted - want)
		p.quota = nil
	}
	p.trial.tally.sent(granted)
	for all := p.producer.issue(p.partition, ph, now, granted); all.count > 0; {
		batch := run{identity: all.identity, count: min(all.count, perBatch)}
		p.taken, p.sizes = append(p.taken, batch), append(p.sizes, 1)
		all.sequence, all.count = all.sequence+batch.count, all.count-batch.count
	}
}

// write sends the batches that take chose, in one system call if the socket has room.
func (p *pipe) write(c *conn, now time.Duration) error {
	timestamp := p.trial.origin.Add(now).UnixMilli()
	var plainBytes, wireBytes int
	p.requests = p.requests[:0]
	runs := p.taken
	for slot, n := range p.sizes {
		request, plain, wire := p.encoder.encode(slot, runs[:n], timestamp)
		p.requests, runs = append(p.requests, request), runs[n:]
		plainBytes, wireBytes = plainBytes+plain, wireBytes+wire
	}
	if p.trial.spec.Compression != record.None {
		p.trial.tally.compressed(plainBytes, wireBytes)
		if p.taken[0].phase == measured {
			p.busy += p.trial.now() - now
		}
	}
	p.unsent = p.requests
	_, err := p.unsent.WriteTo(c.Conn)
	if err != nil {
		err = c.lost(err)
	}
	if p.trial.spec.Acks == AcksNone {
		p.producer.settle(p.partition, now, p.taken, err)
	}
	return err
}

// abandon fails the records that were never written. The pipe has stopped running.
func (p *pipe) abandon() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.linger != nil {
		p.linger.Stop()
	}
	p.producer.settle(p.partition, p.trial.now(), p.queued.take(p.queued.len()), errNotSent)
	p.trial.tally.worked(p.busy)
}

// fifo is a queue that reuses its memory.
type fifo[T any] struct {
	items []T
	head  int
}

func (f *fifo[T]) len() int { return len(f.items) - f.head }

func (f *fifo[T]) front() T { return f.items[f.head] }

func (f *fifo[T]) push(items ...T) {
	if f.head > f.len() {
		f.items, f.head = f.items[:copy(f.items, f.items[f.head:])], 0
	}
	f.items = append(f.items, items...)
}

// take removes the first n items, which stay valid until the next push.
func (f *fifo[T]) take(n int) []T {
	f.head += n
	return f.items[f.head-n : f.head]
}
