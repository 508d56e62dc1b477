package broker

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/highwater-log/highwater/engine"
)

// fetchReply has an encoder of its own, so that records stay in their files.
type fetchReply struct {
	err       error
	sessionID int32
	results   []fetchResult
}

func (c *client) sendFetchReply(h header, r fetchReply) {
	reply := c.conn.Reserve(0)
	reply.Bytes = r.appendTo(reply.Bytes, h, func(dst []byte, records engine.Span) []byte {
		reply.Bytes = dst
		reply.AppendRange(records)
		return reply.Bytes
	})
	reply.Send()
	clear(r.results)
}

// appendTo encodes the reply, calling splice where records belong.
func (r fetchReply) appendTo(dst []byte, h header, splice func([]byte, engine.Span) []byte) []byte {
	e := encoder{h.flexible}
	dst = kbin.AppendInt32(e.header(dst, h.correlationID), 0) // No throttling.
	if h.version >= 7 {
		dst = kbin.AppendInt32(kbin.AppendInt16(dst, errorCode(r.err)), r.sessionID)
	}
	topics := 0
	for rest := r.results; len(rest) > 0; rest = rest[sameTopic(rest):] {
		topics++
	}
	dst = e.length(dst, topics)
	for rest := r.results; len(rest) > 0; {
		n := sameTopic(rest)
		dst = e.length(e.string(dst, rest[0].source.topic), n)
		for i := range rest[:n] {
			result := &rest[i]
			if dst = result.appendHead(dst, h.version, e); result.Span.Len() > 0 {
				dst = splice(dst, result.Span)
			}
			dst = result.appendTags(dst, e)
		}
		dst, rest = e.noTags(dst), rest[n:]
	}
	return e.noTags(dst)
}

// sameTopic counts the results at the start that share a topic.
func sameTopic(results []fetchResult) int {
	n := 1
	for n < len(results) && results[n].source.topic == results[0].source.topic {
		n++
	}
	return n
}

// appendHead writes what precedes the records.
func (r *fetchResult) appendHead(dst []byte, version int16, e encoder) []byte {
	logStart, highWatermark := r.marks()
	dst = kbin.AppendInt16(kbin.AppendInt32(dst, r.source.index), errorCode(r.err))
	dst = kbin.AppendInt64(dst, highWatermark)
	dst = kbin.AppendInt64(dst, highWatermark) // Without transactions, all that is committed is stable.
	if version >= 5 {
		dst = kbin.AppendInt64(dst, logStart)
	}
	dst = e.length(dst, 0) // No aborted transactions.
	if version >= firstFollowerFetch {
		dst = kbin.AppendInt32(dst, r.redirect)
	}
	return e.length(dst, r.Span.Len())
}

func (r *fetchResult) appendTags(dst []byte, e encoder) []byte {
	if r.divergence == nil {
		return e.noTags(dst)
	}
	const count, tag, size = 1, 0, 4 + 8 + 1
	dst = kbin.AppendInt32(append(dst, count, tag, size), r.divergence.Epoch)
	return e.noTags(kbin.AppendInt64(dst, r.divergence.EndOffset))
}
