package broker_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestTheDocumentedVersionsAreThoseAdvertised(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/compatibility.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := regexp.MustCompile(`(?m)^\| \d+ \| \w+ \| \d+-\d+ \|`).FindAllString(string(page), -1)
	var advertised []string
	for _, api := range startCluster(t, 1).dial(1).request(&kmsg.ApiVersionsRequest{}).(*kmsg.ApiVersionsResponse).ApiKeys {
		advertised = append(advertised, fmt.Sprintf("| %d | %s | %d-%d |", api.ApiKey, kmsg.NameForKey(api.ApiKey), api.MinVersion, api.MaxVersion))
	}
	if diff := cmp.Diff(advertised, documented); diff != "" {
		t.Errorf("docs/compatibility.md (-advertised +documented):\n%s", diff)
	}
}

func TestAFetchSessionSaysWhenAMissingTopicAppearsAndEndsWhenEmpty(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	conn, req := c.dial(1), fetchRequest("late", 0)
	req.SessionEpoch = 0
	opened := conn.request(req).(*kmsg.FetchResponse)
	wantCode(t, fetched(opened).ErrorCode, kerr.UnknownTopicOrPartition)

	c.createTopic("late", []int32{1})
	req.SessionID, req.SessionEpoch, req.Topics = opened.SessionID, 1, nil
	if resp := conn.request(req).(*kmsg.FetchResponse); len(resp.Topics) != 1 || fetched(resp).ErrorCode != 0 {
		t.Fatalf("the session did not report the new topic: %+v", resp)
	}
	req.SessionEpoch, req.ForgottenTopics = 2, []kmsg.FetchRequestForgottenTopic{{Topic: "late", Partitions: []int32{0}}}
	if resp := conn.request(req).(*kmsg.FetchResponse); resp.ErrorCode != 0 || resp.SessionID != 0 {
		t.Fatalf("the empty session did not end: %+v", resp)
	}
}

func TestAFetchFromAnEpochThatTheLogNeverHadIsOutOfRange(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1})
	req := fetchRequest("t", 0)
	req.Topics[0].Partitions[0].LastFetchedEpoch = 5
	wantCode(t, fetched(c.dial(1).request(req)).ErrorCode, kerr.OffsetOutOfRange)
}

func TestATakenNameIsReportedBeforeABadSetting(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.createTopic("t", []int32{1})
	again := kmsg.CreateTopicsRequestTopic{Topic: "t", NumPartitions: 1, ReplicationFactor: 1}
	wantCode(t, c.dial(1).tryCreate(again, "retention.ms=soon").ErrorCode, kerr.TopicAlreadyExists)
}
