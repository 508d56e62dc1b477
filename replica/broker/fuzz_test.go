package broker_test

import (
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// FuzzRequests sends any bytes as a request to a live broker, which must not
// panic, and must go on serving another client.
func FuzzRequests(f *testing.F) {
	c := &cluster{t: f, dir: f.TempDir(), port: reservePorts(f), nodes: map[int32]*node{}, quiet: true, settings: []string{
		"max.partitions=64", "connections.max.idle.ms=200", "offsets.topic.num.partitions=1",
		"group.initial.rebalance.delay.ms=0", "group.min.session.timeout.ms=1", "group.max.session.timeout.ms=200",
	}}
	f.Cleanup(c.haltAll)
	c.start(1)
	seeds := c.dial(1)
	for _, api := range seeds.request(&kmsg.ApiVersionsRequest{}).(*kmsg.ApiVersionsResponse).ApiKeys {
		for _, version := range []int16{api.MinVersion, api.MaxVersion} {
			for _, req := range append(sampleRequests(), kmsg.RequestForKey(api.ApiKey)) {
				if req.Key() == api.ApiKey {
					req.SetVersion(version)
					f.Add(encode(req, 1)[4:])
				}
			}
		}
	}

	f.Fuzz(func(t *testing.T, request []byte) {
		exchange := func(request []byte, wait time.Duration) (replyBytes int64) {
			conn, err := net.Dial("tcp", c.address(1))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			tcp := conn.(*net.TCPConn)
			_ = tcp.SetLinger(0) // Leaves no port in TIME_WAIT.
			_ = tcp.SetDeadline(time.Now().Add(wait))
			_, _ = tcp.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...))
			_, _ = tcp.Write([]byte{0xff, 0xff, 0xff, 0xff}) // The broker answers, then closes.
			replyBytes, _ = io.Copy(io.Discard, tcp)
			return replyBytes
		}
		exchange(request, 50*time.Millisecond) // A request may rightly ask to wait.
		eventually(t, "another client is answered", func() bool {
			return exchange(encode(&kmsg.MetadataRequest{Version: 12}, 1)[4:], patience) > 0
		})
	})
}

// sampleRequests have something in their arrays, which empty requests lack.
func sampleRequests() []kmsg.Request {
	const topic = "t"
	return []kmsg.Request{
		&kmsg.MetadataRequest{AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new(topic)}}},
		produceRequest(topic, acksAll, batchOf("a", "b")),
		fetchRequest(topic, 0),
		&kmsg.ListOffsetsRequest{Topics: []kmsg.ListOffsetsRequestTopic{{
			Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: 1}},
		}}},
		&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{
			Topic: topic, NumPartitions: -1, ReplicationFactor: -1,
			ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1}}},
			Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: "segment.ms", Value: new("1")}},
		}}},
		&kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{
			Topic: topic, Count: 2, Assignment: []kmsg.CreatePartitionsRequestTopicAssignment{{Replicas: []int32{1}}},
		}}},
		&kmsg.DeleteTopicsRequest{TopicNames: []string{"u"}},
		&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{{
			Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}},
		}}},
		&kmsg.OffsetForLeaderEpochRequest{Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
			Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{}},
		}}},
		&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		}}},
		&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "cleanup.policy", Value: new("compact")}},
		}}},
		&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1",
			Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "log.cleaner.threads", Value: new("2")}},
		}}},
		&kmsg.ElectLeadersRequest{Topics: []kmsg.ElectLeadersRequestTopic{{Topic: topic, Partitions: []int32{0}}}},
		&kmsg.FindCoordinatorRequest{CoordinatorKey: "g", CoordinatorKeys: []string{"g"}},
		&kmsg.JoinGroupRequest{
			Group: "g", SessionTimeoutMillis: 10, RebalanceTimeoutMillis: 10, ProtocolType: "consumer",
			Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: []byte{0}}},
		},
		&kmsg.SyncGroupRequest{Group: "g", GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: "m"}}},
		&kmsg.OffsetCommitRequest{Group: "g", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
			Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}},
		}}},
		&kmsg.OffsetFetchRequest{Group: "g", Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}}},
		&kmsg.DescribeGroupsRequest{Groups: []string{"g"}},
		&kmsg.DeleteGroupsRequest{Groups: []string{"g"}},
	}
}
