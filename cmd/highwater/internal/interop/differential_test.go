//go:build interop

package interop

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the differential test")
	seeds     = flag.Uint64("seeds", 16, "how many sequences the differential test sends")
)

const stepsPerSequence = 300

// A step sends a few requests. It draws from the side's generator alone, so both
// brokers get the same ones, but for the ids that they made up themselves.
type step func(*side)

// steps repeats each step as often as it should be drawn.
var steps = slices.Concat(
	slices.Repeat([]step{produce}, 10),
	slices.Repeat([]step{produceSpoiled}, 2),
	slices.Repeat([]step{fetch, fetchInSession, listOffsets}, 4),
	slices.Repeat([]step{createTopics, metadata, incrementalAlterConfigs, joinGroup, syncGroup, commitOffsets, fetchOffsets}, 2),
	[]step{
		deleteRecords, offsetForLeaderEpoch, initProducerID,
		deleteTopics, createPartitions, describeConfigs, alterConfigs, electLeaders, describeCluster,
		findCoordinator, joinGroupWrongly, heartbeat, leaveGroup, describeGroups, listGroups, deleteGroups, deleteOffsets,
	},
)

// uncompared are the requests whose answers describe the software or its disk.
var uncompared = []kmsg.Key{kmsg.ApiVersions, kmsg.DescribeLogDirs}

func TestAnswersAgreeWithKafka(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	sent := map[apiVersion]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
				t.Parallel()
				kafka, ours := newSides(t, oracle, lone, seed)
				if difference := compare(kafka, ours); difference != "" {
					t.Errorf("%s\nreplay it with: make interop ARGS='-run AnswersAgree -seed %d -seeds 1 -v'", difference, seed)
				}
				mu.Lock()
				defer mu.Unlock()
				for api, n := range ours.sent {
					sent[api] += n
				}
			})
		}
	})
	total := 0
	for n := range maps.Values(sent) {
		total += n
	}
	t.Logf("%d requests in %d versions", total, len(sent))
	if t.Failed() || strconv.FormatUint(*seeds, 10) != flag.Lookup("seeds").DefValue {
		return
	}
	for key, versions := range advertisedVersions(t) {
		for _, version := range versions {
			if sent[apiVersion{key, version}] == 0 && !slices.Contains(uncompared, key) {
				t.Errorf("%s v%d is advertised, but was never sent", key.Name(), version)
			}
		}
	}
}

func TestComparisonNoticesABrokerThatDiffers(t *testing.T) {
	t.Parallel()
	for i, setting := range []string{"message.max.bytes=200", "compression.type=gzip", "log.message.timestamp.after.max.ms=86400000"} {
		t.Run(setting, func(t *testing.T) {
			altered := ownCluster(t, 1, append(loneSettings, setting)...)
			kafka, ours := newSides(t, oracle, altered, uint64(i))
			// Asking for the settings would give the difference away.
			kafka.steps, ours.steps = []step{produce, fetch}, []step{produce, fetch}
			if compare(kafka, ours) == "" {
				t.Error("the comparison found no difference")
			}
		})
	}
}

// compare runs a sequence, and describes the first step that the brokers answer differently.
func compare(kafka, ours *side) string {
	for i := range stepsPerSequence {
		for _, s := range []*side{kafka, ours} {
			s.requests, s.replies = nil, nil
			pick(s, s.steps...)(s)
		}
		if testing.Verbose() && *seeds == 1 {
			kafka.t.Logf("%s\n%s", kafka.requests, kafka.replies)
		}
		if !slices.Equal(kafka.replies, ours.replies) {
			return fmt.Sprintf("step %d: %s\nKafka says\n\t%s\nhighwater says\n\t%s", i, kafka.requests, kafka.saysUnlike(ours), ours.saysUnlike(kafka))
		}
	}
	return ""
}

func (s *side) saysUnlike(other *side) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(s.replies), func(fact string) bool { return slices.Contains(other.replies, fact) }), "\n\t")
}

type apiVersion struct {
	key     kmsg.Key
	version int16
}

// advertisedVersions lists highwater's, less the Produce versions that both brokers advertise but refuse.
func advertisedVersions(t testing.TB) map[kmsg.Key][]int16 {
	versions := map[kmsg.Key][]int16{}
	for _, api := range call[*kmsg.ApiVersionsResponse](dial(t, lone.address(t)), &kmsg.ApiVersionsRequest{}).ApiKeys {
		for v, key := api.MinVersion, kmsg.Key(api.ApiKey); v <= api.MaxVersion; v++ {
			if key != kmsg.Produce || v >= 3 {
				versions[key] = append(versions[key], v)
			}
		}
	}
	return versions
}
