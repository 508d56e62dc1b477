package broker_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAnElectionIsNotSwampedByPartitionsThatDoNotExist(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1})
	missing := kmsg.ElectLeadersRequestTopic{Topic: strings.Repeat("x", 30_000)}
	for index := range int32(1000) {
		missing.Partitions = append(missing.Partitions, index)
	}
	req := &kmsg.ElectLeadersRequest{Version: 2, Topics: []kmsg.ElectLeadersRequestTopic{missing, {Topic: "t", Partitions: []int32{1, 0}}}}
	resp := c.dial(1).request(req).(*kmsg.ElectLeadersResponse)
	wantCode(t, resp.Topics[0].Partitions[999].ErrorCode, kerr.UnknownTopicOrPartition)
	wantCode(t, resp.Topics[1].Partitions[0].ErrorCode, kerr.UnknownTopicOrPartition)
	wantCode(t, resp.Topics[1].Partitions[1].ErrorCode, kerr.ElectionNotNeeded)
}
