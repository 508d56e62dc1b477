package failure

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	streamTopic      = "stream"
	streamPartitions = 3
	// Producers interleave, so a record that is written again lands elsewhere.
	streamProducers = 2
	streamPeriod    = 2 * time.Millisecond
	valueBytes      = 200
	// stride is how many new records of each producer count as progress.
	stride = 25
)

// A stream is idempotent acks=all producers and a consumer that run through a
// test's faults, and the ledger of what they were told.
type stream struct {
	site
	stopProducing, stopConsuming func()

	mu      sync.Mutex
	ledgers [streamPartitions]ledger
}

// A ledger is one partition's history as the clients know it.
type ledger struct {
	sent  [streamProducers]int
	acked [streamProducers][]int64 // offsets, by sequence
	seen  []entry

	lastAck    time.Time
	longestGap time.Duration
}

// An entry is all that tells one stored record from another.
type entry struct {
	offset             int64
	leaderEpoch        int32
	producer, sequence int
}

func entryOf(r *kgo.Record) entry {
	return entry{r.Offset, r.LeaderEpoch, int(r.Value[0]), int(binary.BigEndian.Uint32(r.Value[1:]))}
}

// startStream creates the topic, and returns when records are flowing.
func (s site) startStream(topicSettings ...string) *stream {
	s.t.Helper()
	s.createTopic(streamTopic, streamPartitions, append(topicSettings, fmt.Sprint("min.insync.replicas=", len(s.brokersBut())/2+1))...)
	st := &stream{site: s}
	var producers []func(context.Context)
	for id := range streamProducers {
		client := s.client(kgo.DefaultProduceTopic(streamTopic), kgo.ProducerBatchMaxBytes(16<<10))
		s.t.Cleanup(client.Close)
		producers = append(producers, func(ctx context.Context) { st.produce(ctx, client, id) })
	}
	// A leader that is cut off from its peers gives a consumer no reason to leave.
	consumer := s.client(kgo.ConsumeTopics(streamTopic), kgo.MetadataMaxAge(time.Second))
	s.t.Cleanup(consumer.Close)
	st.stopProducing = s.background(producers...)
	st.stopConsuming = s.background(func(ctx context.Context) { st.consume(ctx, consumer) })
	st.advance()
	return st
}

// background runs tasks until stop is called or the test ends.
func (s site) background(tasks ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { task(ctx) })
	}
	s.t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

func (s *stream) produce(ctx context.Context, client *kgo.Client, id int) {
	ticker := time.NewTicker(streamPeriod)
	defer ticker.Stop()
	for sequence := uint32(0); ctx.Err() == nil; sequence++ {
		<-ticker.C
		value := make([]byte, valueBytes)
		value[0] = byte(id)
		binary.BigEndian.PutUint32(value[1:], sequence)
		for index := range int32(streamPartitions) {
			s.update(index, func(l *ledger) { l.sent[id]++ })
			// Not ctx, whose end would abandon the records in flight.
			client.Produce(s.t.Context(), &kgo.Record{Partition: index, Value: value}, s.acknowledged)
		}
	}
}

func (s *stream) acknowledged(r *kgo.Record, err error) {
	if err != nil {
		s.complain("producing", err)
		return
	}
	s.update(r.Partition, func(l *ledger) {
		producer, now := entryOf(r).producer, time.Now()
		l.acked[producer] = append(l.acked[producer], r.Offset)
		if !l.lastAck.IsZero() {
			l.longestGap = max(l.longestGap, now.Sub(l.lastAck))
		}
		l.lastAck = now
	})
}

func (s *stream) consume(ctx context.Context, client *kgo.Client) {
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachError(func(_ string, _ int32, err error) {
			if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost {
				s.complain("consuming", err)
			}
		})
		for r := range fetches.RecordsAll() {
			s.update(r.Partition, func(l *ledger) { l.seen = append(l.seen, entryOf(r)) })
		}
	}
}

// complain reports a client's first error, unless the test's end caused it.
func (s *stream) complain(action string, err error) {
	if s.t.Context().Err() == nil && !s.t.Failed() {
		s.t.Errorf("%s: %v", action, err)
	}
}

func (s *stream) update(index int32, change func(*ledger)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.ledgers[index])
}

func (s *stream) snapshot() [streamPartitions]ledger {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledgers
}

// advance waits until every partition has taken and delivered new records.
func (s *stream) advance() {
	s.t.Helper()
	s.awaitDelivery(stride)
}

// awaitDelivery waits for all that was sent so far, and that many more records
// of each producer, to be acknowledged and consumed.
func (s *stream) awaitDelivery(more int) {
	s.t.Helper()
	before := s.snapshot()
	await(s.t, func() error {
		for index, l := range s.snapshot() {
			for id, acked := range l.acked {
				want := before[index].sent[id] + more
				if len(acked) < want {
					return fmt.Errorf("partition %d has acknowledged %d of producer %d's first %d records", index, len(acked), id, want)
				}
				if offset := acked[want-1]; int64(len(l.seen)) <= offset {
					return fmt.Errorf("partition %d has acknowledged offset %d and delivered only %d records", index, offset, len(l.seen))
				}
			}
		}
		return nil
	})
}

// takeLongestGap returns the longest time between two acknowledgements of one
// partition since the last call.
func (s *stream) takeLongestGap() (gap time.Duration) {
	for index := range int32(streamPartitions) {
		s.update(index, func(l *ledger) { gap, l.longestGap = max(gap, l.longestGap), 0 })
	}
	return gap
}

// verify ends the stream, and holds the log of every broker against the ledger.
func (s *stream) verify() {
	s.t.Helper()
	s.awaitInSync(streamTopic)
	s.advance()
	s.stopProducing()
	s.awaitDelivery(0)
	s.stopConsuming()
	s.awaitIdenticalReplicas(streamTopic)
	for index, l := range s.snapshot() {
		var log []entry
		for _, r := range s.readAll(streamTopic, int32(index)) {
			log = append(log, entryOf(r))
		}
		if err := l.check(log); err != nil {
			s.t.Errorf("partition %d: %v", index, err)
		}
	}
}

// check requires the log to hold each record once, in its producer's order, at
// the offset that was acknowledged, and as the consumer saw it.
func (l ledger) check(log []entry) error {
	var next [streamProducers]int
	for i, e := range log {
		acked := l.acked[e.producer]
		switch {
		case e.sequence != next[e.producer]:
			return fmt.Errorf("lost, duplicated or reordered: %+v is where sequence %d belongs", e, next[e.producer])
		case e.sequence >= len(acked) || acked[e.sequence] != e.offset:
			return fmt.Errorf("%+v was not acknowledged at this offset", e)
		case i < len(l.seen) && l.seen[i] != e:
			return fmt.Errorf("the consumer saw %+v, and the log now has %+v", l.seen[i], e)
		}
		next[e.producer]++
	}
	if next != l.sent || len(l.seen) != len(log) {
		return fmt.Errorf("the producers sent %v records, the consumer saw %d, and the log has %v", l.sent, len(l.seen), next)
	}
	return nil
}
