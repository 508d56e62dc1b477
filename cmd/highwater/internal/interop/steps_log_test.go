//go:build interop

package interop

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

var codecs = []record.Codec{record.None, record.Gzip, record.Snappy, record.LZ4, record.Zstd}

// Where the fields of a batch's header lie.
const (
	atBaseOffset, atMagic, atCRC                 = 0, 16, 17
	atFlags, atLastOffsetDelta                   = 22, 23
	atMaxTimestamp, atBaseSequence, atCount      = 35, 53, 57
	logAppendTimeFlag, controlFlag, unknownCodec = 1 << 3, 1 << 5, 7
)

// spoilers are the ways in which a producer's bytes go wrong.
var spoilers = []func(record.Batch) []byte{
	func(b record.Batch) []byte { b[atCRC]++; return b },
	func(b record.Batch) []byte { b[len(b)-1]++; return b },
	func(b record.Batch) []byte { b[atMagic] = 3; return b },
	func(b record.Batch) []byte { b[atBaseOffset+7] = 5; return b },
	func(b record.Batch) []byte { return b[:len(b)-1] },
	func(b record.Batch) []byte { return b[:8] },
	func(b record.Batch) []byte { return b[:0] },
	func(b record.Batch) []byte { return slices.Concat(b, b) },
	resealed(func(b record.Batch) { b[atFlags] |= controlFlag }),
	resealed(func(b record.Batch) {
		if b.Count() == 1 { // See differences.
			b[atFlags] |= logAppendTimeFlag
		}
	}),
	resealed(func(b record.Batch) { b[atLastOffsetDelta+3]++ }),
	resealed(func(b record.Batch) { b[atCount+3]++ }),
	resealed(func(b record.Batch) { b[atCount+3] = 0 }),
	resealed(func(b record.Batch) { binary.BigEndian.PutUint64(b[atMaxTimestamp:], math.MaxUint64) }),
	resealed(func(b record.Batch) { binary.BigEndian.PutUint32(b[atBaseSequence:], math.MaxUint32) }),
}

func resealed(change func(record.Batch)) func(record.Batch) []byte {
	return func(b record.Batch) []byte {
		change(b)
		b.Reseal()
		return b
	}
}

type producerPartition struct {
	id    int64
	epoch int16
	topicPartition
}

// batch has one fault at most, since brokers may look for faults in any order.
func (s *side) batch(to topicPartition, sound bool) record.Batch {
	builder := record.Builder{Codec: pick(s, codecs...)}
	count, size, shift := 1+s.random.IntN(3), s.random.IntN(100), int64(0)
	if s.oneIn(2) {
		p := producerPartition{1<<40 + pick[int64](s, 0, 1), mostly[int16](s, 1, 0, 2), to}
		next := s.sequences[p]
		builder.Producer = &record.Producer{ID: p.id, Epoch: p.epoch, BaseSequence: max(0, next+pick[int32](s, 0, 0, 0, 0, -1, -2, 1))}
		if s.ends[to] == 0 { // See differences.
			builder.Producer.BaseSequence, next = 0, 0
		}
		s.sequences[p] = max(next, builder.Producer.BaseSequence+int32(count))
	}
	fault, keyed := s.random.IntN(16), true
	switch {
	case sound:
		builder.Codec = min(builder.Codec, record.LZ4) // Old versions refuse zstd.
	case fault == 0:
		builder.Codec, size = record.None, 3000 // Above the smaller max.message.bytes.
	case fault == 1:
		shift = pick[int64](s, -2, 2) * time.Hour.Milliseconds()
	case fault == 2:
		keyed = false
	}
	for range count {
		key, value := []byte(pick(s, "", "k", "key")), []byte(strings.Repeat(pick(s, "v", "w"), size))
		if !keyed {
			key = nil
		}
		builder.Add(s.began+shift-s.random.Int64N(1000), key, mostly(s, value, nil))
	}
	return builder.Build(nil)
}

func produce(s *side) {
	req := versioned(s, &kmsg.ProduceRequest{Acks: mostly(s, pick[int16](s, -1, 1), 0, 0, 2, -2), TimeoutMillis: timeoutMillis})
	for _, name := range s.topics() {
		topic := kmsg.ProduceRequestTopic{Topic: name}
		for _, index := range s.partitions() {
			topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{
				Partition: index, Records: s.batch(topicPartition{name, index}, req.Acks < -1 || req.Acks > 1),
			})
		}
		req.Topics = append(req.Topics, topic)
	}
	if req.Acks == 0 { // The only answer is whether the next request gets one.
		s.send(s.conn, req)
		s.tell(&kmsg.DeleteRecordsRequest{})
		return
	}
	s.produce(req)
}

// produceSpoiled sends a batch alone, because Kafka refuses a whole request for some faults.
func produceSpoiled(s *side) {
	to := topicPartition{s.prefix + "a", 0}
	s.produce(versioned(s, produceRequest(to, pick(s, spoilers...)(s.batch(to, true)))))
}

func produceRequest(to topicPartition, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 9, Acks: 1, TimeoutMillis: timeoutMillis, Topics: []kmsg.ProduceRequestTopic{{
		Topic: to.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: to.index, Records: records}},
	}}}
}

func (s *side) produce(req *kmsg.ProduceRequest) {
	idempotent := slices.ContainsFunc(req.Topics, func(t kmsg.ProduceRequestTopic) bool {
		return slices.ContainsFunc(t.Partitions, func(p kmsg.ProduceRequestTopicPartition) bool {
			return len(p.Records) >= record.HeaderSize && record.Batch(p.Records).ProducerID() >= 0
		})
	})
	ask(s, req, func(resp *kmsg.ProduceResponse) {
		for _, topic := range resp.Topics {
			for i := range topic.Partitions {
				p := &topic.Partitions[i]
				if p.ErrorCode == 0 {
					at := topicPartition{topic.Topic, p.Partition}
					s.ends[at] = max(s.ends[at], p.BaseOffset+1)
					p.LogAppendTime = min(p.LogAppendTime, 1)
				} else {
					p.LogAppendTime, p.LogStartOffset = 0, 0 // Clients ignore them.
				}
				if idempotent {
					p.LogAppendTime = 0 // For a duplicate, Kafka puts the batch's own time here.
				}
			}
		}
	})
}

func (s *side) fetchTopics(maxBytes func() int32) (topics []kmsg.FetchRequestTopic) {
	for _, name := range s.topics() {
		topic := kmsg.FetchRequestTopic{Topic: name}
		for _, index := range s.partitions() {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.FetchOffset, p.PartitionMaxBytes = index, s.offset(name, index), maxBytes()
			p.CurrentLeaderEpoch, p.LastFetchedEpoch = s.leaderEpoch(), mostly[int32](s, -1, 0, 0, 1)
			topic.Partitions = append(topic.Partitions, p)
		}
		topics = append(topics, topic)
	}
	return topics
}

func (s *side) newFetch() *kmsg.FetchRequest {
	req := versioned(s, kmsg.NewPtrFetchRequest())
	req.ReplicaID, req.IsolationLevel = -1, pick[int8](s, 0, 1)
	req.MinBytes, req.MaxWaitMillis, req.Rack = pick[int32](s, 0, 1, 1<<20), pick[int32](s, 0, 1), mostly(s, "", "rack-1", "elsewhere")
	return req
}

func fetch(s *side) {
	req := s.newFetch()
	req.MaxBytes = mostly[int32](s, 1<<20, 0, 1)
	req.Topics = s.fetchTopics(func() int32 { return pick[int32](s, 1<<20, 1<<20, 300, 1, 0) })
	ask(s, req, dropPartialBatches)
}

// dropPartialBatches does as consumers do.
func dropPartialBatches(resp *kmsg.FetchResponse) {
	for _, topic := range resp.Topics {
		for i, p := range topic.Partitions {
			if _, _, err := record.Next(p.RecordBatches); errors.Is(err, record.ErrPartial) {
				topic.Partitions[i].RecordBatches = nil
			}
		}
	}
}

type fetchSession struct{ id, epoch int32 }

// fetchInSession sets no byte limit, since which partition then goes first is the broker's choice.
func fetchInSession(s *side) {
	req := s.newFetch()
	req.Version = max(req.Version, 7)
	req.Topics = slices.DeleteFunc(s.fetchTopics(func() int32 { return 1 << 20 }), func(t kmsg.FetchRequestTopic) bool {
		return t.Topic == overlongName // See differences.
	})
	req.SessionID, req.SessionEpoch = s.session.id, mostly(s, s.session.epoch, 0, -1, s.session.epoch+1)
	if req.SessionEpoch > 0 && s.oneIn(3) {
		req.Topics = nil
		req.ForgottenTopics = some(s, func() kmsg.FetchRequestForgottenTopic {
			return kmsg.FetchRequestForgottenTopic{Topic: s.topic(), Partitions: s.partitions()}
		})
	}
	ask(s, req, func(resp *kmsg.FetchResponse) {
		if resp.SessionID != 0 {
			s.session, resp.SessionID = fetchSession{resp.SessionID, req.SessionEpoch + 1}, 1
		} else if resp.ErrorCode == 0 {
			s.session = fetchSession{}
		}
	})
}

// Timestamps with a meaning of their own.
const latest, earliest, largestTimestamp = -1, -2, -3

func listOffsets(s *side) {
	req := versioned(s, &kmsg.ListOffsetsRequest{ReplicaID: mostly[int32](s, -1, -2), IsolationLevel: pick[int8](s, 0, 1)})
	req.Topics = some(s, func() kmsg.ListOffsetsRequestTopic {
		topic, times := s.topic(), []int64{latest, earliest, s.began - s.random.Int64N(1000), largestTimestamp}
		if s.trimmed[topic] { // See differences.
			times = times[:3]
		}
		return kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: some(s, func() kmsg.ListOffsetsRequestTopicPartition {
			return kmsg.ListOffsetsRequestTopicPartition{
				Partition: s.partition(), CurrentLeaderEpoch: s.leaderEpoch(),
				Timestamp: mostly(s, pick(s, times...), 0, -4, -9, math.MaxInt64),
			}
		})}
	})
	ask(s, req, func(resp *kmsg.ListOffsetsResponse) {
		for _, topic := range resp.Topics {
			for i := range topic.Partitions {
				// One that is later came from the broker's own clock.
				topic.Partitions[i].Timestamp = min(topic.Partitions[i].Timestamp, s.began+1)
			}
		}
	})
}

func deleteRecords(s *side) {
	req := versioned(s, &kmsg.DeleteRecordsRequest{TimeoutMillis: timeoutMillis})
	for _, name := range s.topics() {
		topic := kmsg.DeleteRecordsRequestTopic{Topic: name}
		s.trimmed[name] = true
		for _, index := range s.partitions() {
			topic.Partitions = append(topic.Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: index, Offset: s.offset(name, index)})
		}
		req.Topics = append(req.Topics, topic)
	}
	s.tell(req)
}

func offsetForLeaderEpoch(s *side) {
	req := versioned(s, &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1})
	for _, name := range s.topics() {
		topic := kmsg.OffsetForLeaderEpochRequestTopic{Topic: name}
		for _, index := range s.partitions() {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
				Partition: index, CurrentLeaderEpoch: s.leaderEpoch(), LeaderEpoch: pick[int32](s, 0, 0, 1, -1),
			})
		}
		req.Topics = append(req.Topics, topic)
	}
	s.tell(req)
}

func initProducerID(s *side) {
	req := versioned(s, &kmsg.InitProducerIDRequest{
		TransactionalID: mostly(s, nil, new("")), TransactionTimeoutMillis: pick[int32](s, -1, timeoutMillis),
		ProducerID: pick[int64](s, -1, -1, 7), ProducerEpoch: pick[int16](s, -1, -1, 0),
	})
	ask(s, req, func(resp *kmsg.InitProducerIDResponse) { resp.ProducerID = min(resp.ProducerID, 0) })
}
