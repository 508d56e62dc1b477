package broker_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestATooNewApiVersionsRequestIsToldWhichVersionToUse(t *testing.T) {
	t.Parallel()
	conn := startCluster(t, 1).dial(1)
	conn.send(&kmsg.ApiVersionsRequest{Version: 99})
	resp := conn.receive(&kmsg.ApiVersionsRequest{Version: 0}).(*kmsg.ApiVersionsResponse)
	wantCode(t, resp.ErrorCode, kerr.UnsupportedVersion)
	again := &kmsg.ApiVersionsRequest{Version: resp.ApiKeys[0].MaxVersion, ClientSoftwareName: "test", ClientSoftwareVersion: "1"}
	wantCode(t, conn.request(again).(*kmsg.ApiVersionsResponse).ErrorCode, nil)
}

func TestABadTopicIsRefusedWithKafkasCode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "log.cleaner.enable=false")
	c.createTopic("taken", []int32{1})
	conn := c.dial(1)
	for _, bad := range []struct {
		name       string
		partitions int32
		replicas   int16
		setting    string
		want       error
		mentions   string
	}{
		{"../escape", 1, 1, "segment.ms=1", kerr.InvalidTopicException, ""},
		{"..", 1, 1, "segment.ms=1", kerr.InvalidTopicException, ""},
		{strings.Repeat("x", 250), 1, 1, "segment.ms=1", kerr.InvalidTopicException, "249"},
		{"taken", 1, 1, "segment.ms=1", kerr.TopicAlreadyExists, ""},
		{"t", 0, 1, "segment.ms=1", kerr.InvalidPartitions, ""},
		{"t", 1 << 30, 1, "segment.ms=1", kerr.PolicyViolation, "max.partitions"},
		{"t", 1, 2, "segment.ms=1", kerr.InvalidReplicationFactor, ""},
		{"t", 1, 1, "segment.byte=1", kerr.InvalidConfig, "segment.bytes"},
		{"t", 1, 1, "min.insync.replicas=0", kerr.InvalidConfig, "min.insync.replicas"},
		{"t", 1, 1, "cleanup.policy=compact", kerr.InvalidConfig, "log.cleaner.enable"},
	} {
		answer := conn.tryCreate(kmsg.CreateTopicsRequestTopic{Topic: bad.name, NumPartitions: bad.partitions, ReplicationFactor: bad.replicas}, bad.setting)
		if wantCode(t, answer.ErrorCode, bad.want); !strings.Contains(*answer.ErrorMessage, bad.mentions) {
			t.Errorf("%q does not mention %q", *answer.ErrorMessage, bad.mentions)
		}
	}
	if beside, err := os.ReadDir(c.dir); err != nil || len(beside) != 1 {
		t.Errorf("beside the data folder are %v (%v)", beside, err)
	}
}

func TestARecreatedTopicStartsEmptyEvenOnABrokerThatWasDown(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	conn := c.dial(1)
	for _, topic := range []string{"again", "gone"} {
		c.createTopic(topic, []int32{1, 2})
		conn.produce(topic, acksAll, "old")
	}
	c.stop(2)
	conn.request(&kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"again", "gone"}})
	wantCode(t, conn.tryCreate(kmsg.CreateTopicsRequestTopic{
		Topic: "again", NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1, 2}}},
	}).ErrorCode, nil)
	conn.produce("again", acksAll, "new")
	c.start(2)
	c.dial(2).awaitValues("again", "new")
	for id := range c.nodes {
		if _, err := os.Stat(filepath.Join(c.dataDir(id), "gone-0")); !os.IsNotExist(err) {
			t.Errorf("node %d still has the deleted topic: %v", id, err)
		}
	}
}

func TestTopicsAreCreatedOnDemandAndGrowOntoANewBroker(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "num.partitions=2")
	conn := c.dial(1)
	wantCode(t, conn.metadata("t").Topics[0].ErrorCode, kerr.UnknownTopicOrPartition)
	eventually(t, "the topic is created", func() bool {
		req := &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("t")}}}
		return len(conn.request(req).(*kmsg.MetadataResponse).Topics[0].Partitions) == 2
	})
	c.start(2)
	c.awaitBrokers()
	grow := &kmsg.CreatePartitionsRequest{Version: 3, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t", Count: 4}}}
	newcomer := c.dial(2)
	wantCode(t, newcomer.request(grow).(*kmsg.CreatePartitionsResponse).Topics[0].ErrorCode, nil)
	partitions := newcomer.metadata("t").Topics[0].Partitions
	if len(partitions) != 4 || !slices.ContainsFunc(partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader == 2 }) {
		t.Fatalf("the new broker leads none of %+v", partitions)
	}
}

func (c *conn) alter(kind kmsg.ConfigResourceType, name string, op kmsg.IncrementalAlterConfigOp, setting string) int16 {
	c.t.Helper()
	e := entries([]string{setting})[0]
	req := &kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kind, ResourceName: name,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: e.Name, Op: op, Value: &e.Value}},
	}}}
	return c.request(req).(*kmsg.IncrementalAlterConfigsResponse).Resources[0].ErrorCode
}

func (c *conn) wantTopicSetting(topic, name, value string, source kmsg.ConfigSource) {
	c.t.Helper()
	req := &kmsg.DescribeConfigsRequest{Version: 4, Resources: []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name},
	}}}
	if got := c.request(req).(*kmsg.DescribeConfigsResponse).Resources[0].Configs[0]; *got.Value != value || got.Source != source {
		c.t.Fatalf("%s is %s from %v, want %s from %v", name, *got.Value, got.Source, value, source)
	}
}

func TestSettingsChangeOnALiveCluster(t *testing.T) {
	t.Parallel()
	const topic, brokers = kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker
	const set, remove, add = kmsg.IncrementalAlterConfigOpSet, kmsg.IncrementalAlterConfigOpDelete, kmsg.IncrementalAlterConfigOpAppend
	c := startCluster(t, 2)
	c.createTopic("t", []int32{1, 2})
	c.stop(2)
	conn := c.dial(1)
	conn.produce("t", acksAll, "alone")

	wantCode(t, conn.alter(brokers, "", set, "min.insync.replicas=2"), nil)
	conn.wantTopicSetting("t", "min.insync.replicas", "2", kmsg.ConfigSourceDynamicDefaultBrokerConfig)
	wantCode(t, produced(conn.request(produceRequest("t", acksAll, batchOf("x")))).ErrorCode, kerr.NotEnoughReplicas)
	wantCode(t, conn.alter(topic, "t", set, "min.insync.replicas=1"), nil)
	conn.produce("t", acksAll, "alone again")

	wantCode(t, conn.alter(topic, "t", add, "cleanup.policy=compact"), nil)
	conn.wantTopicSetting("t", "cleanup.policy", "delete,compact", kmsg.ConfigSourceDynamicTopicConfig)
	wantCode(t, conn.alter(topic, "t", remove, "cleanup.policy="), nil)
	conn.wantTopicSetting("t", "cleanup.policy", "delete", kmsg.ConfigSourceDefaultConfig)

	wantCode(t, conn.alter(topic, "t", set, "segment.bytes=1"), kerr.InvalidConfig)
	wantCode(t, conn.alter(topic, "t", add, "segment.ms=1"), kerr.InvalidConfig)
	wantCode(t, conn.alter(topic, "missing", set, "segment.ms=1"), kerr.UnknownTopicOrPartition)
	wantCode(t, conn.alter(brokers, "1", set, "node.id=5"), kerr.InvalidRequest)
}

func TestThePreferredLeaderGetsItsPartitionBack(t *testing.T) {
	t.Parallel()
	elect := &kmsg.ElectLeadersRequest{Version: 2, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: "t", Partitions: []int32{0}}}}
	c := startCluster(t, 2, "auto.leader.rebalance.enable=false")
	c.createTopic("t", []int32{2, 1})
	conn := c.dial(1)
	wantElection := func(want error) {
		t.Helper()
		wantCode(t, conn.request(elect).(*kmsg.ElectLeadersResponse).Topics[0].Partitions[0].ErrorCode, want)
	}
	wantElection(kerr.ElectionNotNeeded)
	c.stop(2)
	wantElection(kerr.PreferredLeaderNotAvailable)
	conn.produce("t", acksAll, "meanwhile")
	c.start(2)
	c.awaitPartition("t", 1, 1, 2)
	wantElection(nil)
	c.awaitPartition("t", 2, 1, 2)
	c.dial(2).awaitValues("t", "meanwhile")

	ends := c.dial(2).request(&kmsg.OffsetForLeaderEpochRequest{Version: 4, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
		Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1, LeaderEpoch: 1}},
	}}}).(*kmsg.OffsetForLeaderEpochResponse).Topics[0].Partitions[0]
	if ends.LeaderEpoch != 1 || ends.EndOffset != 1 {
		t.Fatalf("epoch 1 ends as %+v", ends)
	}
}

func TestDeletedRecordsStayDeletedOnTheNextLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	c.createTopic("t", []int32{2, 1})
	conn := c.dial(2)
	for _, value := range []string{"a", "b", "c"} {
		conn.produce("t", acksAll, value)
	}
	deleteBefore := func(offset int64) kmsg.DeleteRecordsResponseTopicPartition {
		return conn.request(&kmsg.DeleteRecordsRequest{Version: 2, TimeoutMillis: forever, Topics: []kmsg.DeleteRecordsRequestTopic{{
			Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}},
		}}}).(*kmsg.DeleteRecordsResponse).Topics[0].Partitions[0]
	}
	wantCode(t, deleteBefore(4).ErrorCode, kerr.OffsetOutOfRange)
	if answer := deleteBefore(2); answer.ErrorCode != 0 || answer.LowWatermark != 2 {
		t.Fatalf("got %+v", answer)
	}
	c.halt(2)
	c.awaitPartition("t", 1, 1)
	wantCode(t, fetched(c.dial(1).request(fetchRequest("t", 1))).ErrorCode, kerr.OffsetOutOfRange)
}

func TestAnyBrokerDescribesTheClusterAndItsOwnLogs(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	c.createTopic("t", []int32{2})
	conn := c.dial(2)
	conn.produce("t", 1, "v")
	described := conn.request(&kmsg.DescribeClusterRequest{Version: 1, EndpointType: 1}).(*kmsg.DescribeClusterResponse)
	if len(described.Brokers) != 2 || described.ClusterID != *conn.metadata().ClusterID || *described.Brokers[1].Rack != "rack-2" {
		t.Errorf("described %+v", described)
	}
	dirs, err := kadm.NewClient(c.client()).DescribeAllLogDirs(patiently(t), nil)
	if err != nil || dirs[1].Size() != 0 || dirs[2].Size() != int64(len(batchOf("v"))) {
		t.Errorf("described %+v, %v", dirs, err)
	}
}
