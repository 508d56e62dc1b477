package broker_test

import (
	"strings"
	"testing"
)

// laggingCluster has a follower that is down and still in sync.
func laggingCluster(t *testing.T, pacingMillis string) *cluster {
	t.Helper()
	c := startCluster(t, 3, "replica.pacing.max.ms="+pacingMillis, "replica.fetch.max.bytes=100",
		"broker.fence.on.disconnect=false", "broker.session.timeout.ms=600000", "replica.lag.time.max.ms=600000")
	c.createTopic("t", []int32{1, 2})
	c.halt(2)
	return c
}

var overOneFetch = strings.Repeat("x", 200)

func TestAProducerThatOutrunsItsFollowersIsNotReadUntilTheyCatchUp(t *testing.T) {
	t.Parallel()
	c := laggingCluster(t, "600000")
	conn := c.dial(1)
	conn.produce("t", 1, overOneFetch)
	next := fetchRequest("t", 0)
	next.MaxWaitMillis = 0
	conn.send(next)
	c.start(2)
	if got := fetched(conn.receive(next)).HighWatermark; got != 1 {
		t.Fatalf("the next request was served at high watermark %d", got)
	}
}

func TestAFollowerThatHasStoppedIsWaitedForOnlyOnce(t *testing.T) {
	t.Parallel()
	conn := laggingCluster(t, "200").dial(1)
	ctx := patiently(t)
	for i := range 1000 {
		if conn.produce("t", 1, overOneFetch); ctx.Err() != nil {
			t.Fatalf("write %d still waits", i)
		}
	}
}
