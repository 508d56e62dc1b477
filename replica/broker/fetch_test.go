package broker_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// forever is longer than a test's patience, so only an event ends such a wait.
const forever = int32(2 * patience / time.Millisecond)

func TestFetchRepliesEqualKmsgsEncodingAtEveryVersion(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	conn := c.dial(1)
	req := fetchRequest("missing", 0)
	for topic, size := range map[string]int{"copied": 10, "sent": 100_000, "empty": 0} {
		c.createTopic(topic, []int32{1})
		if req.Topics = append(req.Topics, fetchRequest(topic, 0).Topics...); size > 0 {
			conn.produce(topic, 1, strings.Repeat("x", size))
		}
	}
	diverged := fetchRequest("diverged", 5).Topics[0]
	diverged.Partitions[0].LastFetchedEpoch = 0
	req.Topics = append(req.Topics, diverged)
	c.createTopic("diverged", []int32{1})

	for req.Version = 4; req.Version <= 12; req.Version++ {
		conn.send(req)
		body, resp := conn.receiveBody(req), req.ResponseKind().(*kmsg.FetchResponse)
		if err := resp.ReadFrom(body); err != nil || !bytes.Equal(resp.AppendTo(nil), body) {
			t.Fatalf("v%d does not survive decoding and encoding: %v", req.Version, err)
		}
		records := 0
		for _, topic := range resp.Topics {
			records += len(valuesIn(t, topic.Partitions[0].RecordBatches))
		}
		if wantCode(t, fetched(resp).ErrorCode, kerr.UnknownTopicOrPartition); records != 2 {
			t.Fatalf("v%d has %d records", req.Version, records)
		}
		if end := resp.Topics[4].Partitions[0].DivergingEpoch.EndOffset; (end == 0) != (req.Version == 12) {
			t.Fatalf("v%d says that the epoch ends at %d", req.Version, end)
		}
	}
}

func TestALongPollEndsWhenMinBytesHaveBeenCommitted(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	c.createTopic("t", []int32{1, 2})
	consumer, producer := c.dial(1), c.dial(1)
	req := fetchRequest("t", 0)
	req.MinBytes, req.MaxWaitMillis = 1000, forever
	consumer.send(req)
	producer.produce("t", acksAll, "small")
	producer.produce("t", acksAll, strings.Repeat("x", 1000))
	if got := valuesIn(t, fetched(consumer.receive(req)).RecordBatches); len(got) != 2 {
		t.Fatalf("the poll ended with %d records", len(got))
	}

	req.MinBytes, req.MaxWaitMillis = 1<<20, 10
	if got := valuesIn(t, fetched(consumer.request(req)).RecordBatches); len(got) != 2 {
		t.Fatalf("the expired poll has %d records", len(got))
	}
}

func TestALongPollEndsWhenItsTopicIsDeleted(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1})
	consumer, req := c.dial(1), fetchRequest("t", 0)
	req.MaxWaitMillis = forever
	consumer.send(req)
	c.dial(1).request(&kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"t"}})
	wantCode(t, fetched(consumer.receive(req)).ErrorCode, kerr.UnknownTopicOrPartition)
}

func TestOnlyTheFirstBatchOfAReplyMayExceedItsLimits(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	conn, req := c.dial(1), fetchRequest("a", 0)
	req.Topics, req.MaxBytes = append(req.Topics, fetchRequest("b", 0).Topics...), 10
	for _, topic := range []string{"a", "b"} {
		c.createTopic(topic, []int32{1})
		conn.produce(topic, 1, topic)
		conn.produce(topic, 1, "more")
	}
	resp := conn.request(req).(*kmsg.FetchResponse)
	if a, b := fetched(resp).RecordBatches, resp.Topics[1].Partitions[0].RecordBatches; !slices.Equal(valuesIn(t, a), []string{"a"}) || len(b) > 0 {
		t.Fatalf("got %d and %d bytes", len(a), len(b))
	}
}

func TestAFetchIsCheckedAgainstTheLogAndTheLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.createTopic("t", []int32{2, 3, 1})
	c.stop(2)
	conn := c.dial(1)
	partition := conn.metadata("t").Topics[0].Partitions[0]
	leader, follower := c.dial(partition.Leader), c.dial(4-partition.Leader)
	at := func(offset int64, epoch int32, version int16) kmsg.Request {
		req := fetchRequest("t", offset)
		req.Version, req.Topics[0].Partitions[0].CurrentLeaderEpoch = version, epoch
		return req
	}
	wantCode(t, fetched(leader.request(at(0, partition.LeaderEpoch, 12))).ErrorCode, nil)
	wantCode(t, fetched(leader.request(at(1, -1, 12))).ErrorCode, kerr.OffsetOutOfRange)
	wantCode(t, fetched(leader.request(at(-1, -1, 12))).ErrorCode, kerr.OffsetOutOfRange)
	wantCode(t, fetched(leader.request(at(0, partition.LeaderEpoch-1, 12))).ErrorCode, kerr.FencedLeaderEpoch)
	wantCode(t, fetched(leader.request(at(0, partition.LeaderEpoch+1, 12))).ErrorCode, kerr.UnknownLeaderEpoch)
	wantCode(t, fetched(follower.request(at(0, -1, 10))).ErrorCode, kerr.NotLeaderForPartition)
}

func TestAConsumerIsSentToTheReplicaInItsRack(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.createTopic("t", []int32{1, 2, 3})
	leader, req := c.dial(1), fetchRequest("t", 0)
	leader.produce("t", acksAll, "v")
	for rack, want := range map[string]int32{"rack-3": 3, "rack-1": -1, "elsewhere": -1} {
		req.Rack = rack
		answer := fetched(leader.request(req))
		if answer.PreferredReadReplica != want || (len(answer.RecordBatches) == 0) != (want == 3) {
			t.Errorf("%s was sent to %d with %d bytes", rack, answer.PreferredReadReplica, len(answer.RecordBatches))
		}
	}
	req.Rack, req.MaxWaitMillis = "rack-3", forever
	if got := valuesIn(t, fetched(c.dial(3).request(req)).RecordBatches); !slices.Equal(got, []string{"v"}) {
		t.Fatalf("the follower served %q", got)
	}
}

func TestAFetchSessionReportsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	conn, producer := c.dial(1), c.dial(1)
	open := fetchRequest("a", 0)
	open.Topics, open.SessionEpoch = append(open.Topics, fetchRequest("b", 0).Topics...), 0
	c.createTopic("a", []int32{1})
	c.createTopic("b", []int32{1})
	full := conn.request(open).(*kmsg.FetchResponse)
	if full.SessionID == 0 || len(full.Topics) != 2 {
		t.Fatalf("opened session %d with %d topics", full.SessionID, len(full.Topics))
	}
	next := fetchRequest("", 0)
	next.SessionID, next.SessionEpoch, next.Topics = full.SessionID, 0, nil
	wantTopics := func(want ...string) {
		t.Helper()
		next.SessionEpoch++
		resp := conn.request(next).(*kmsg.FetchResponse)
		var got []string
		for _, topic := range resp.Topics {
			got = append(got, topic.Topic)
		}
		if wantCode(t, resp.ErrorCode, nil); !slices.Equal(got, want) {
			t.Fatalf("epoch %d reported %q, want %q", next.SessionEpoch, got, want)
		}
	}
	wantTopics()
	producer.produce("b", 1, "v")
	wantTopics("b")
	wantTopics("b") // The consumer has not moved on.
	next.Topics = fetchRequest("b", 1).Topics
	wantTopics()
	next.Topics, next.ForgottenTopics = nil, []kmsg.FetchRequestForgottenTopic{{Topic: "a", Partitions: []int32{0}}}
	producer.produce("a", 1, "v")
	wantTopics()

	wantCode(t, conn.request(next).(*kmsg.FetchResponse).ErrorCode, kerr.InvalidFetchSessionEpoch)
	wantCode(t, producer.request(next).(*kmsg.FetchResponse).ErrorCode, kerr.FetchSessionIDNotFound)
}

func TestOffsetsAreFoundByTime(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1})
	conn := c.dial(1)
	for _, timestamp := range []int64{100, 300, 200} {
		conn.request(produceRequest("t", 1, record.Single(timestamp, nil, nil)))
	}
	const latest, earliest, maxTimestamp = -1, -2, -3
	for timestamp, want := range map[int64]int64{latest: 3, earliest: 0, maxTimestamp: 1, 0: 0, 101: 1, 301: -1} {
		if got := conn.listOffset("t", timestamp); got.ErrorCode != 0 || got.Offset != want {
			t.Errorf("timestamp %d: got %+v, want offset %d", timestamp, got, want)
		}
	}
}
