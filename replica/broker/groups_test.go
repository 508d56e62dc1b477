package broker_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var quickGroups = []string{"group.initial.rebalance.delay.ms=0", "offsets.topic.num.partitions=3"}

func (c *conn) coordinatorOf(group string) int32 {
	return c.request(&kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: group}).(*kmsg.FindCoordinatorResponse).NodeID
}

// groupOn returns a group that the node coordinates.
func (c *cluster) groupOn(id int32) (group string) {
	conn, n := c.dial(1), 0
	eventually(c.t, "the node coordinates a group", func() bool {
		n++
		group = fmt.Sprint("group-", n)
		return conn.coordinatorOf(group) == id
	})
	return group
}

// ask sends a request to the coordinator, through franz-go's retries.
func ask[R kmsg.Response](c *cluster, req kmsg.Request) R {
	c.t.Helper()
	client := c.client(kgo.RequestRetries(1 << 20))
	defer client.Close()
	var resp kmsg.Response
	eventually(c.t, "the coordinator can be reached", func() bool {
		var err error
		resp, err = client.Request(patiently(c.t), req)
		return err == nil
	})
	return resp.(R)
}

func commitRequest(group, member string, generation int32, offset int64) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{Version: 8, Group: group, MemberID: member, Generation: generation, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: "t", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset}}},
	}}
}

func (c *cluster) commitOffset(group, member string, generation int32, offset int64) {
	c.t.Helper()
	var code int16
	eventually(c.t, "a commit gets a final answer", func() bool {
		code = ask[*kmsg.OffsetCommitResponse](c, commitRequest(group, member, generation, offset)).Topics[0].Partitions[0].ErrorCode
		return !kerr.IsRetriable(kerr.ErrorForCode(code))
	})
	wantCode(c.t, code, nil)
}

// wantCommitted judges the first answer that is not an error.
func (c *cluster) wantCommitted(group string, want int64) {
	c.t.Helper()
	req := &kmsg.OffsetFetchRequest{Version: 7, Group: group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0}}}}
	var resp *kmsg.OffsetFetchResponse
	eventually(c.t, "a coordinator answers", func() bool {
		resp = ask[*kmsg.OffsetFetchResponse](c, req)
		return resp.ErrorCode == 0
	})
	if got := resp.Topics[0].Partitions[0].Offset; got != want {
		c.t.Fatalf("the group is at %d, want %d", got, want)
	}
}

func joinRequest(group, member string) *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		Version: 7, Group: group, MemberID: member, SessionTimeoutMillis: 600_000, RebalanceTimeoutMillis: 600_000,
		ProtocolType: "test", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p", Metadata: []byte("metadata")}},
	}
}

func TestMembersAndOffsetsOutliveTheirCoordinatorAndTheCluster(t *testing.T) {
	c := startCluster(t, 3, quickGroups...)
	c.createTopic("t", []int32{1})
	group := c.groupOn(2)
	c.wantCommitted(group, -1)
	wantCode(t, c.dial(1).request(joinRequest(group, "")).(*kmsg.JoinGroupResponse).ErrorCode, kerr.NotCoordinator)
	member := ask[*kmsg.JoinGroupResponse](c, joinRequest(group, "")).MemberID
	generation := ask[*kmsg.JoinGroupResponse](c, joinRequest(group, member)).Generation
	sync := &kmsg.SyncGroupRequest{Group: group, MemberID: member, Generation: generation, ProtocolType: new("test"), Protocol: new("p")}
	sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: member, MemberAssignment: []byte("work")}}
	wantCode(t, ask[*kmsg.SyncGroupResponse](c, sync).ErrorCode, nil)
	c.commitOffset(group, member, generation, 1)

	c.halt(2)
	c.wantCommitted(group, 1)
	c.commitOffset(group, member, generation, 2)

	c.haltAll()
	for id := range int32(3) {
		c.start(id + 1)
	}
	c.awaitBrokers()
	c.wantCommitted(group, 2)
	m := ask[*kmsg.DescribeGroupsResponse](c, &kmsg.DescribeGroupsRequest{Groups: []string{group}}).Groups[0].Members
	if len(m) != 1 || m[0].MemberID != member || string(m[0].ProtocolMetadata) != "metadata" || string(m[0].MemberAssignment) != "work" {
		t.Fatalf("the members are %+v", m)
	}
}

// A follower may hold acknowledged commits above its high watermark. With too few replicas in
// sync the watermark cannot catch up, and the older offset must not be served meanwhile.
func TestANewCoordinatorNeverServesAnOlderOffset(t *testing.T) {
	c := startCluster(t, 3, append(quickGroups, "min.insync.replicas=2")...)
	c.createTopic("t", []int32{1})
	c.createTopic("__consumer_offsets", []int32{2, 3}, "cleanup.policy=compact")
	c.commitOffset("g", "", -1, 0)
	conn := c.dial(2)
	for offset := range int64(100) {
		resp := conn.request(commitRequest("g", "", -1, offset+1)).(*kmsg.OffsetCommitResponse)
		wantCode(t, resp.Topics[0].Partitions[0].ErrorCode, nil)
	}
	c.halt(2)
	c.awaitPartition("__consumer_offsets", 3, 3)
	resp := c.dial(3).request(&kmsg.OffsetFetchRequest{Version: 7, Group: "g"}).(*kmsg.OffsetFetchResponse)
	if resp.ErrorCode == 0 && resp.Topics[0].Partitions[0].Offset != 100 {
		t.Fatalf("served %+v", resp.Topics)
	}
	c.start(2)
	c.wantCommitted("g", 100)
}

func TestACommitIsRefusedBelowMinISR(t *testing.T) {
	c := startCluster(t, 2, append(quickGroups, "min.insync.replicas=2")...)
	c.createTopic("t", []int32{1})
	group := c.groupOn(1)
	c.commitOffset(group, "", -1, 1)
	c.stop(2)
	c.awaitBrokers()
	resp := c.dial(1).request(commitRequest(group, "", -1, 2)).(*kmsg.OffsetCommitResponse)
	wantCode(t, resp.Topics[0].Partitions[0].ErrorCode, kerr.CoordinatorNotAvailable)
	c.wantCommitted(group, 1)
}

func TestConsumersShareATopicAsTheyComeAndGo(t *testing.T) {
	for _, balancer := range []kgo.GroupBalancer{kgo.RangeBalancer(), kgo.CooperativeStickyBalancer()} {
		t.Run(balancer.ProtocolName(), func(t *testing.T) {
			c := startCluster(t, 1, quickGroups...)
			admin := kadm.NewClient(c.client())
			wantCode(t, c.dial(1).tryCreate(kmsg.CreateTopicsRequestTopic{Topic: "t", NumPartitions: 6, ReplicationFactor: 1}).ErrorCode, nil)
			var consumers []*kgo.Client
			for members := 1; members <= 3; members++ {
				consumers = append(consumers, c.client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.Balancers(balancer), kgo.HeartbeatInterval(patience/1000)))
				awaitEvenShares(t, admin, members)
			}
			consumers[0].Close()
			awaitEvenShares(t, admin, 2)
		})
	}
}

func awaitEvenShares(t *testing.T, admin *kadm.Client, members int) {
	t.Helper()
	eventually(t, "every member has its share of six partitions", func() bool {
		groups, _ := admin.DescribeGroups(context.Background(), "g")
		g := groups["g"]
		for _, m := range g.Members {
			if a, ok := m.Assigned.AsConsumer(); !ok || len(a.Topics) != 1 || len(a.Topics[0].Partitions) != 6/members {
				return false
			}
		}
		return len(g.Members) == members && len(g.AssignedPartitions()["t"]) == 6
	})
}

func TestOffsetsGoWithTheirTopicOrGroupOrOnRequest(t *testing.T) {
	c := startCluster(t, 1, quickGroups...)
	c.createTopic("t", []int32{1})
	c.commitOffset("g", "", -1, 1)
	wantCode(t, ask[*kmsg.OffsetDeleteResponse](c, &kmsg.OffsetDeleteRequest{Group: "g", Topics: []kmsg.OffsetDeleteRequestTopic{
		{Topic: "t", Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}},
	}}).ErrorCode, nil)
	c.wantCommitted("g", -1)

	c.commitOffset("g", "", -1, 2)
	if listed := ask[*kmsg.ListGroupsResponse](c, &kmsg.ListGroupsRequest{StatesFilter: []string{"EMPTY"}}).Groups; len(listed) != 1 {
		t.Fatalf("listed %+v", listed)
	}
	for _, want := range []error{nil, kerr.GroupIDNotFound} {
		wantCode(t, ask[*kmsg.DeleteGroupsResponse](c, &kmsg.DeleteGroupsRequest{Groups: []string{"g"}}).Groups[0].ErrorCode, want)
	}
	c.wantCommitted("g", -1)

	c.commitOffset("g", "", -1, 3)
	c.dial(1).request(&kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"t"}})
	c.createTopic("t", []int32{1})
	c.wantCommitted("g", -1)
}

func TestStaticMembersAndTransactionsAreRefused(t *testing.T) {
	c := startCluster(t, 1, quickGroups...)
	c.createTopic("t", []int32{1})
	static := c.client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.InstanceID("i"))
	for _, err := range []error{static.PollFetches(patiently(t)).Err(), c.client(kgo.TransactionalID("x")).BeginTransaction()} {
		if !errors.Is(err, kerr.UnsupportedVersion) {
			t.Errorf("got %v", err)
		}
	}
}
