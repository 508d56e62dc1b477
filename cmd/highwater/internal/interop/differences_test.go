//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// differences are where highwater means to answer otherwise than Kafka. The
// random sequences keep clear of them, and docs/compatibility.md gives the reasons.
var differences = []struct {
	what        string
	ask         func(*side) string
	kafka, ours string
}{
	{"a producer's first batch in a new partition skips sequence 0", func(s *side) string {
		builder := record.Builder{Producer: &record.Producer{ID: 1 << 40, BaseSequence: 3}}
		builder.Add(s.began, nil, nil)
		return s.produceCode(builder.Build(nil))
	}, "0", "45"},

	{"stray bytes follow a batch", func(s *side) string {
		return s.produceCode(append(record.Single(s.began, nil, nil), 1, 2, 3))
	}, "0", "87"},

	{"an uncompressed batch numbers its records wrongly", func(s *side) string {
		const atOffsetDelta = record.HeaderSize + 3
		return s.produceCode(resealed(func(b record.Batch) { b[atOffsetDelta] = 2 })(record.Single(s.began, nil, nil)))
	}, "0", "87"},

	{"a batch that claims LogAppendTime is recompressed", func(s *side) string {
		call[*kmsg.AlterConfigsResponse](s.conn, &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: s.prefix + "a",
			Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "compression.type", Value: new("gzip")}},
		}}})
		s.settle()
		var builder record.Builder
		builder.Add(s.began-1, nil, nil)
		builder.Add(s.began, nil, nil)
		s.produceCode(resealed(func(b record.Batch) { b[atFlags] |= logAppendTimeFlag })(builder.Build(nil)))
		stored := record.Batch(call[*kmsg.FetchResponse](s.conn, s.fetchFromStart()).Topics[0].Partitions[0].RecordBatches)
		return fmt.Sprint(stored.MaxTimestamp()-stored.BaseTimestamp(), " ms apart")
	}, "0 ms apart", "1 ms apart"},

	{"a client fetches as a follower", func(s *side) string {
		req := s.fetchFromStart()
		req.ReplicaID = 7
		return fmt.Sprint(call[*kmsg.FetchResponse](s.conn, req).Topics[0].Partitions[0].ErrorCode)
	}, "6", "0"},

	{"a fetch session moves to another connection", func(s *side) string {
		req := s.fetchFromStart()
		req.SessionEpoch = 0
		req.SessionID, req.SessionEpoch = call[*kmsg.FetchResponse](s.conn, req).SessionID, 1
		return fmt.Sprint(call[*kmsg.FetchResponse](dial(s.t, s.address), req).ErrorCode)
	}, "0", "70"},

	{"a fetch session names a topic that is too long to exist", func(s *side) string {
		req := s.fetchFromStart()
		req.SessionEpoch, req.Topics[0].Topic = 0, overlongName
		return fmt.Sprint("session ", call[*kmsg.FetchResponse](s.conn, req).SessionID != 0)
	}, "session true", "session false"},

	{"a topic asks for a setting that highwater lacks", func(s *side) string {
		return fmt.Sprint(call[*kmsg.CreateTopicsResponse](s.conn, &kmsg.CreateTopicsRequest{
			Version: 7, TimeoutMillis: timeoutMillis, ValidateOnly: true, Topics: []kmsg.CreateTopicsRequestTopic{{
				Topic: s.prefix + "new", NumPartitions: 1, ReplicationFactor: 1,
				Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "preallocate", Value: new("true")}},
			}},
		}).Topics[0].ErrorCode)
	}, "0", "40"},

	{"the record with the largest timestamp has been deleted", func(s *side) string {
		topic := s.prefix + "a"
		s.produceCode(record.Single(s.began, nil, nil))
		s.produceCode(record.Single(s.began-1, nil, nil))
		call[*kmsg.DeleteRecordsResponse](s.conn, &kmsg.DeleteRecordsRequest{TimeoutMillis: timeoutMillis, Topics: []kmsg.DeleteRecordsRequestTopic{{
			Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}},
		}}})
		return fmt.Sprint("offset ", call[*kmsg.ListOffsetsResponse](s.conn, &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{
			Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: largestTimestamp}},
		}}}).Topics[0].Partitions[0].Offset)
	}, "offset 0", "offset 1"},

	{"an offset is deleted during the rebalance after its only reader left", func(s *side) string {
		g := s.group()
		for len(g.members) < 2 || g.reads[g.members[0]] == "" || g.reads[g.members[1]] == "" || g.reads[g.members[0]] == g.reads[g.members[1]] {
			joinGroup(s)
		}
		call[*kmsg.LeaveGroupResponse](s.conn, &kmsg.LeaveGroupRequest{Group: g.name, MemberID: g.members[0]})
		return fmt.Sprint(call[*kmsg.OffsetDeleteResponse](s.conn, &kmsg.OffsetDeleteRequest{Group: g.name, Topics: []kmsg.OffsetDeleteRequestTopic{{
			Topic: g.reads[g.members[0]], Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}},
		}}}).Topics[0].Partitions[0].ErrorCode)
	}, "86", "0"},

	{"a static member joins a group", func(s *side) string {
		req := s.newJoin(s.group(), "")
		req.Version, req.InstanceID = 5, new("static")
		return fmt.Sprint(call[*kmsg.JoinGroupResponse](s.conn, req).ErrorCode)
	}, "0", "35"},

	{"a producer begins to use transactions", func(s *side) string {
		const transaction, notYetAvailable = 1, 15
		var code int16
		await(s.t, "the answer is final", func() bool {
			req := &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: s.prefix, CoordinatorType: transaction}
			code = call[*kmsg.FindCoordinatorResponse](s.conn, req).ErrorCode
			return code != notYetAvailable
		})
		return fmt.Sprint(code)
	}, "0", "35"},
}

func TestDifferencesFromKafkaAreAsListed(t *testing.T) {
	t.Parallel()
	for _, d := range differences {
		t.Run(d.what, func(t *testing.T) {
			kafka, ours := newSides(t, oracle, lone, 0)
			wantEqual(t, "the answers of Kafka and highwater", []string{d.ask(kafka), d.ask(ours)}, []string{d.kafka, d.ours})
		})
	}
}

func (s *side) produceCode(records []byte) string {
	resp := call[*kmsg.ProduceResponse](s.conn, produceRequest(topicPartition{s.prefix + "a", 0}, records))
	return fmt.Sprint(resp.Topics[0].Partitions[0].ErrorCode)
}

func (s *side) fetchFromStart() *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.ReplicaID = 12, -1
	req.Topics = []kmsg.FetchRequestTopic{{Topic: s.prefix + "a", Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}}
	return req
}
