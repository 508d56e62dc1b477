package broker

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/netio"
	"github.com/highwater-log/highwater/replica/internal/live"
)

// partitionReplyBytes estimates what a waiting partition ties up.
const partitionReplyBytes = 160

// produceReply is encoded before its batches are appended. Each partition's
// answer is then patched in, by whichever goroutine learns it, and the last one
// finishes the reply.
type produceReply struct {
	encoder
	conn    *netio.Conn
	version int16
	// reply is nil with acks=0, where the only way to report an error is to
	// close the connection.
	reply   *netio.Reply
	refused error

	slots      []produceSlot
	unanswered atomic.Int32
}

// produceSlot is one partition's place in a reply.
type produceSlot struct {
	owner *produceReply
	at    int // Of the error code, which the base offset follows.
}

var produceReplies = sync.Pool{New: func() any { return new(produceReply) }}

func newProduceReply(conn *netio.Conn, h header, req *produceRequest) *produceReply {
	r := produceReplies.Get().(*produceReply)
	r.encoder, r.conn, r.version = encoder{h.flexible}, conn, h.version
	r.slots = slices.Grow(r.slots, len(req.partitions)) // Waiters point into it.
	if req.acks != 0 {
		held := partitionReplyBytes * len(req.partitions)
		for _, topic := range req.topics {
			held += len(topic.name)
		}
		r.reply = conn.Reserve(held)
		r.reply.Bytes = r.length(r.header(r.reply.Bytes, h.correlationID), len(req.topics))
	}
	return r
}

func (r *produceReply) beginTopic(topic produceTopic) {
	if r.reply != nil {
		r.reply.Bytes = r.length(r.string(r.reply.Bytes, topic.name), topic.partitions)
	}
}

func (r *produceReply) endTopic() {
	if r.reply != nil {
		r.reply.Bytes = r.noTags(r.reply.Bytes)
	}
}

func (r *produceReply) refuse(partition int32, err error) {
	if r.reply == nil {
		r.refused = unacknowledged(err)
		return
	}
	r.appendPartition(partition, err, -1, -1)
}

// expect leaves room for the answer to a batch.
func (r *produceReply) expect(partition int32, batch record.Batch, logStart int64) live.Waiter {
	slot := produceSlot{owner: r}
	if r.reply != nil {
		appendTime := int64(-1)
		if batch.IsLogAppendTime() {
			appendTime = batch.MaxTimestamp()
		}
		slot.at = len(r.reply.Bytes) + 4
		r.appendPartition(partition, nil, appendTime, logStart)
	}
	r.slots = append(r.slots, slot)
	return &r.slots[len(r.slots)-1]
}

func (r *produceReply) appendPartition(partition int32, err error, appendTime, logStart int64) {
	code, message := describe(err)
	dst := kbin.AppendInt16(kbin.AppendInt32(r.reply.Bytes, partition), code)
	dst = kbin.AppendInt64(kbin.AppendInt64(dst, -1), appendTime)
	if r.version >= 5 {
		dst = kbin.AppendInt64(dst, logStart)
	}
	if r.version >= 8 {
		dst = r.nullableString(r.length(dst, 0), message) // No errors for single records.
	}
	r.reply.Bytes = r.noTags(dst)
}

// end completes the encoding. An error must close the connection.
func (r *produceReply) end() error {
	if r.reply != nil {
		r.reply.Bytes = r.noTags(kbin.AppendInt32(r.reply.Bytes, 0)) // No throttling.
	}
	refused := r.refused
	if r.unanswered.Store(int32(len(r.slots))); len(r.slots) == 0 {
		if conn := r.finish(); conn != nil {
			conn.Flush()
		}
	}
	return refused
}

// Answer implements live.Waiter.
func (s *produceSlot) Answer(baseOffset int64, err error) live.Flusher {
	r := s.owner
	if r.reply != nil {
		binary.BigEndian.PutUint16(r.reply.Bytes[s.at:], uint16(errorCode(err)))
		binary.BigEndian.PutUint64(r.reply.Bytes[s.at+2:], uint64(baseOffset))
	} else if err != nil {
		r.conn.Close(unacknowledged(err))
	}
	if r.unanswered.Add(-1) > 0 {
		return nil
	}
	return r.finish()
}

// finish recycles r, and returns the connection if it has a reply to send.
func (r *produceReply) finish() (flusher live.Flusher) {
	if r.reply != nil {
		r.reply.Finish()
		flusher = r.conn
	}
	r.conn, r.reply, r.refused, r.slots = nil, nil, nil, r.slots[:0]
	produceReplies.Put(r)
	return flusher
}

func unacknowledged(err error) error { return fmt.Errorf("a Produce with acks=0 failed: %w", err) }
