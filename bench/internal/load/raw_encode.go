package load

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// Positions of the fields of a batch's header that differ between batches.
const (
	lengthAt          = 8
	lastOffsetDeltaAt = 23
	baseTimestampAt   = 27
	maxTimestampAt    = 35
	producerIDAt      = 43
	producerEpochAt   = 51
	baseSequenceAt    = 53
	countAt           = 57
)

// encoder makes the produce requests of one partition.
//
// Every record has the same size, so a batch of any count is a prefix of a full
// one. Without compression a request is therefore encoded once, and each use
// rewrites only identities, keys, a few lengths and the checksum.
type encoder struct {
	prefix   []byte // of a request, up to and including the length of its batch
	perBatch int
	filler   filler
	builder  record.Builder
	key      []byte // scratch
	value    []byte // scratch
	batch    []byte // scratch

	ends  []int    // where each record of an uncompressed batch ends
	slots [][]byte // one request for each that a write carries

	// producer is the idempotent producer's state, with the next sequence; its ID is -1 otherwise.
	producer record.Producer
}

func newEncoder(spec Spec, p *partition, payloads filler) *encoder {
	request := kmsg.ProduceRequest{
		Version: produceVersion, Acks: int16(spec.Acks), TimeoutMillis: int32(produceTimeout.Milliseconds()),
		Topics: []kmsg.ProduceRequestTopic{{
			Topic: p.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p.index}},
		}},
	}
	e := &encoder{
		prefix: formatter.AppendRequest(nil, &request, 0), perBatch: spec.recordsPerBatch(), filler: payloads,
		builder: record.Builder{Codec: spec.Compression}, value: make([]byte, spec.RecordSize),
		producer: record.Producer{ID: -1, Epoch: -1, BaseSequence: -1},
	}
	if spec.Keys.Count > 0 {
		e.key = make([]byte, keyWidth)
	}
	// The ends of a full batch also give the size of any batch before compression.
	end, fixed := record.HeaderSize, 3+len(e.key)+varintLen(len(e.value))+len(e.value)+1
	for i := range e.perBatch {
		length := fixed + varintLen(i)
		end += varintLen(length) + length
		e.ends = append(e.ends, end)
	}
	return e
}

// encode returns a request for the records of runs, valid until the slot's next use,
// with the bytes of those records before and after compression. Slots are first used in order.
func (e *encoder) encode(slot int, runs []run, timestamp int64) (request []byte, plain, wire int) {
	if slot == len(e.slots) {
		e.slots = append(e.slots, nil)
	}
	var count int
	if e.builder.Codec == record.None {
		request, count = e.patch(slot, runs)
	} else {
		request, count = e.build(slot, runs)
	}
	batch := request[len(e.prefix):]
	be := binary.BigEndian
	be.PutUint32(request, uint32(len(request)-4))
	be.PutUint32(request[len(e.prefix)-4:], uint32(len(batch)))
	be.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthAt-4))
	be.PutUint32(batch[lastOffsetDeltaAt:], uint32(count-1))
	be.PutUint64(batch[baseTimestampAt:], uint64(timestamp))
	be.PutUint64(batch[maxTimestampAt:], uint64(timestamp))
	be.PutUint64(batch[producerIDAt:], uint64(e.producer.ID))
	be.PutUint16(batch[producerEpochAt:], uint16(e.producer.Epoch))
	be.PutUint32(batch[baseSequenceAt:], uint32(e.producer.BaseSequence))
	be.PutUint32(batch[countAt:], uint32(count))
	record.Batch(batch).Reseal()
	if e.producer.ID >= 0 {
		e.producer.BaseSequence = (e.producer.BaseSequence + int32(count)) & (1<<31 - 1)
	}
	return request, e.ends[count-1] - record.HeaderSize, len(batch) - record.HeaderSize
}

func (e *encoder) patch(slot int, runs []run) (request []byte, count int) {
	if e.slots[slot] == nil {
		e.build(slot, []run{{count: int64(e.perBatch)}})
		e.batch = nil
	}
	batch := e.slots[slot][len(e.prefix):]
	const headerCount = 1
	valueFromEnd := len(e.value) + headerCount
	keyFromValue := varintLen(len(e.value)) + len(e.key)
	for _, r := range runs {
		for range r.count {
			value := e.ends[count] - valueFromEnd
			r.put(batch[value:])
			putKey(batch[value-keyFromValue:][:len(e.key)], r.key)
			r.sequence++
			count++
		}
	}
	return e.slots[slot][:len(e.prefix)+e.ends[count-1]], count
}

func (e *encoder) build(slot int, runs []run) (request []byte, count int) {
	for _, r := range runs {
		putKey(e.key, r.key)
		for range r.count {
			r.put(e.value)
			e.filler.fill(e.value)
			e.builder.Add(0, e.key, e.value)
			r.sequence++
			count++
		}
	}
	e.batch = e.builder.Build(e.batch)
	e.slots[slot] = append(append(e.slots[slot][:0], e.prefix...), e.batch...)
	return e.slots[slot], count
}

// produceErrorCode reads the error code from the reply to a request for one partition.
func produceErrorCode(reply []byte, topic string) (int16, error) {
	at := 4 + 2 + len(topic) + 4 + 4 // topic count, name, partition count, partition
	if len(reply) < at+2 {
		return 0, errMalformed
	}
	return int16(binary.BigEndian.Uint16(reply[at:])), nil
}
