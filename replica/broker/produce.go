package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/live"
)

func init() { apis[kmsg.Produce] = api{kmsg.Produce, 3, 9, (*client).produce} }

const (
	acksAll = -1
	// maxProduceEntries bounds the topics and partitions in one request.
	maxProduceEntries = 1 << 16
	// maxStagedBytes is more than a burst holds, unless its batches grew.
	maxStagedBytes   = 4 << 20
	firstZstdProduce = 7
)

// produceRequest is decoded by hand and aliases the frame, so that a Produce
// allocates nothing.
type produceRequest struct {
	transactional bool
	acks          int16
	timeout       time.Duration
	topics        []produceTopic
	partitions    []producePartition // Of all topics, in order.
}

type produceTopic struct {
	name       string
	partitions int
}

type producePartition struct {
	index   int32
	records []byte
}

func (r *produceRequest) decode(h header, body []byte) error {
	in := decoder{flexible: h.flexible}
	in.Src = body
	*r = produceRequest{
		transactional: in.string() != "", acks: in.Int16(), timeout: waitOf(in.Int32()),
		topics: r.topics[:0], partitions: r.partitions[:0],
	}
	entries := int(in.arrayLen())
	for topics := entries; topics > 0 && in.Ok(); topics-- {
		topic := produceTopic{name: in.string(), partitions: max(int(in.arrayLen()), 0)}
		if entries += topic.partitions; entries > maxProduceEntries {
			return fmt.Errorf("a Produce request names more than %d topics and partitions", maxProduceEntries)
		}
		if len(topic.name) > maxStringBytes {
			return fmt.Errorf("%s v%d: %w", h.key.Name(), h.version, errLongString)
		}
		r.topics = append(r.topics, topic)
		for range topic.partitions {
			r.partitions = append(r.partitions, producePartition{index: in.Int32(), records: in.bytes()})
			in.skipTags()
		}
		in.skipTags()
	}
	in.skipTags()
	if !in.Ok() {
		return fmt.Errorf("%w: Produce v%d is cut short", errMalformed, h.version)
	}
	return nil
}

// forget drops the references to the frame, whose buffer may be large.
func (r *produceRequest) forget() {
	clear(r.topics)
	clear(r.partitions)
}

// produce validates a request's batches and stages them. They are appended with
// those of the requests that arrived in the same read.
func (c *client) produce(h header, body []byte) error {
	req := &c.staged.request
	defer req.forget()
	if err := req.decode(h, body); err != nil {
		return err
	}
	view, now := c.replicas.View(), time.Now()
	reply := newProduceReply(c.conn, h, req)
	partitions, room := req.partitions, c.cfg.MaxRequestBytes
	for _, topic := range req.topics {
		reply.beginTopic(topic)
		for _, sent := range partitions[:topic.partitions] {
			p, batch, err := admit(view.Topic(topic.name), sent, req, h.version, now)
			// They are all held at once, and each must fit in a message to a follower.
			if err == nil && len(batch) > room {
				err = refuse(kerr.MessageTooLarge, "under their topics' compression.type the request's batches are above socket.request.max.bytes")
			}
			if err != nil {
				reply.refuse(sent.index, err)
				continue
			}
			room -= len(batch)
			waiter := reply.expect(sent.index, batch, p.Log().StartOffset())
			c.staged.add(p, live.Write{Batch: batch, Commit: req.acks == acksAll, Deadline: now.Add(req.timeout), Waiter: waiter})
		}
		partitions = partitions[topic.partitions:]
		reply.endTopic()
	}
	err := reply.end()
	if c.staged.bytes > maxStagedBytes {
		c.staged.append()
	}
	return err
}

// admit finds the partition that is to take a batch, and checks the batch.
func admit(t *live.Topic, sent producePartition, req *produceRequest, version int16, now time.Time) (*live.Partition, record.Batch, error) {
	p, err := t.Partition(sent.index)
	switch {
	case req.transactional:
		return nil, nil, errTransactions
	case err == kerr.UnknownTopicOrPartition: //nolint:errorlint // Never wrapped.
		return nil, nil, err
	case req.acks < acksAll || req.acks > 1:
		return nil, nil, kerr.InvalidRequiredAcks
	case isInternal(t.Name):
		return nil, nil, refuse(kerr.InvalidTopicException, "only the broker writes to the internal topic %s", t.Name)
	case err != nil:
		return nil, nil, err
	}
	if _, leading := p.Leadership(); !leading {
		return nil, nil, kerr.NotLeaderForPartition
	}
	batch, err := validate(sent.records, t.Settings, version, now)
	return p, batch, err
}

func validate(records []byte, topic *config.Topic, version int16, now time.Time) (record.Batch, error) {
	batch, err := record.Validate(records, record.Rules{
		MaxBatchBytes: topic.MaxMessageBytes, MaxDecodedBytes: topic.MaxDecompressedBytes,
		RequireKeys: topic.Compact, AllowZstd: version >= firstZstdProduce, LogAppendTime: topic.LogAppendTime,
		Now: now.UnixMilli(), MaxBefore: topic.TimestampBeforeMaxMs, MaxAfter: topic.TimestampAfterMaxMs,
	})
	if err != nil || !topic.Recompress || batch.Codec() == topic.Codec {
		return batch, err
	}
	batch, err = record.Recompress(batch, topic.Codec, topic.MaxDecompressedBytes)
	if err == nil && len(batch) > topic.MaxMessageBytes {
		err = refuse(kerr.MessageTooLarge, "under the topic's compression.type the batch has %d bytes, and max.message.bytes is %d",
			len(batch), topic.MaxMessageBytes)
	}
	return batch, err
}

// stagedWrites gathers a burst of batches by partition, keeping their order.
type stagedWrites struct {
	request produceRequest // Scratch.
	groups  []stagedGroup
	index   map[*live.Partition]int // Into groups.
	bytes   int
	out     live.Outbox
	// unpaced are the partitions written to, since the last pace, by writes that wait for no follower.
	unpaced []*live.Partition
}

type stagedGroup struct {
	partition *live.Partition
	writes    []live.Write
}

func (s *stagedWrites) add(p *live.Partition, w live.Write) {
	at, ok := s.index[p]
	if !ok {
		if s.index == nil {
			s.index = map[*live.Partition]int{}
		}
		at, s.index[p] = len(s.groups), len(s.groups)
		if at == cap(s.groups) {
			s.groups = append(s.groups, stagedGroup{})
		}
		s.groups = s.groups[:at+1] // Reuses the slice of writes left there.
		s.groups[at].partition = p
	}
	s.groups[at].writes = append(s.groups[at].writes, w)
	s.bytes += len(w.Batch)
}

// append writes all that is staged, with one system call for each partition.
func (s *stagedWrites) append() {
	for i := range s.groups {
		group := &s.groups[i]
		group.partition.Append(group.writes, &s.out)
		if !group.writes[0].Commit {
			s.unpaced = append(s.unpaced, group.partition)
		}
		delete(s.index, group.partition)
		clear(group.writes)
		*group = stagedGroup{writes: group.writes[:0]}
	}
	s.groups, s.bytes = s.groups[:0], 0
	s.out.Flush()
}

// pace gives followers that have fallen behind a moment, before more is read.
func (s *stagedWrites) pace(ctx context.Context, most time.Duration) {
	if len(s.unpaced) > 0 && most > 0 {
		until := time.Now().Add(most)
		for _, p := range s.unpaced {
			p.Pace(ctx, until)
		}
	}
	s.unpaced = slices.Delete(s.unpaced, 0, len(s.unpaced))
}
