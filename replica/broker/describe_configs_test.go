package broker_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAListOfRepeatsStillFitsAnOldVersionsReply(t *testing.T) {
	t.Parallel()
	const topic = kmsg.ConfigResourceTypeTopic
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1}, "cleanup.policy=delete"+strings.Repeat(",delete", 4000))
	conn := c.dial(1)
	wantCode(t, conn.alter(topic, "t", kmsg.IncrementalAlterConfigOpAppend, "cleanup.policy=compact"+strings.Repeat(",compact", 4000)), nil)
	resp := conn.request(&kmsg.DescribeConfigsRequest{Version: 1, Resources: []kmsg.DescribeConfigsRequestResource{{
		ResourceType: topic, ResourceName: "t", ConfigNames: []string{"cleanup.policy"},
	}}}).(*kmsg.DescribeConfigsResponse)
	if got := *resp.Resources[0].Configs[0].Value; got != "delete,compact" {
		t.Fatalf("the policy is %.100q", got)
	}
}

func TestRepeatingAResourceDoesNotMultiplyTheReply(t *testing.T) {
	t.Parallel()
	broker := []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}}
	req := &kmsg.DescribeConfigsRequest{Version: 4, Resources: slices.Repeat(broker, 1000)}
	answers := startCluster(t, 1).dial(1).request(req).(*kmsg.DescribeConfigsResponse).Resources
	wantCode(t, answers[1].ErrorCode, nil)
	wantCode(t, answers[999].ErrorCode, kerr.PolicyViolation)
}
