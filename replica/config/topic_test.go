package config

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/highwater-log/highwater/engine/record"
)

func TestEachTopicSettingReachesItsField(t *testing.T) {
	got, err := mustBroker(t, "").Topic(entries(t, `segment.bytes=2000000;segment.ms=1;segment.jitter.ms=2
		segment.index.bytes=30;index.interval.bytes=4;flush.messages=5;flush.ms=6;cleanup.policy=compact, delete
		retention.ms=7;retention.bytes=8;min.cleanable.dirty.ratio=0.25;delete.retention.ms=9;min.compaction.lag.ms=10
		max.compaction.lag.ms=11;max.message.bytes=12;max.decompressed.message.bytes=13;compression.type=lz4
		message.timestamp.type=LogAppendTime;message.timestamp.before.max.ms=14;message.timestamp.after.max.ms=15
		min.insync.replicas=16;unclean.leader.election.enable=TRUE;file.delete.delay.ms=17;replica.lag.max.messages=18`))
	const ms = time.Millisecond
	want := Topic{
		SegmentBytes: 2000000, SegmentAge: ms, SegmentJitter: 2 * ms, IndexBytes: 30, IndexIntervalBytes: 4,
		FlushMessages: 5, FlushInterval: 6 * ms, Delete: true, Compact: true, RetentionAge: 7 * ms, RetentionBytes: 8,
		MinDirtyRatio: 0.25, DeleteRetention: 9 * ms, MinCompactionLag: 10 * ms, MaxCompactionLag: 11 * ms,
		MaxMessageBytes: 12, MaxDecompressedBytes: 13, Recompress: true, Codec: record.LZ4, LogAppendTime: true,
		TimestampBeforeMaxMs: 14, TimestampAfterMaxMs: 15, MinInsyncReplicas: 16, UncleanLeaderElection: true,
		MaxLagMessages: 18,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v\n%s", err, diff)
	}
}

func TestTopicEdgeValues(t *testing.T) {
	got, err := mustBroker(t, "").Topic(entries(t, "internal.segment.bytes=100;segment.bytes=2000000;cleanup.policy="))
	if err != nil || got.SegmentBytes != 100 || got.Delete || got.Compact || got.Recompress || got.FlushInterval != math.MaxInt64 {
		t.Errorf("got %+v, error %v", got, err)
	}
}

func TestTopicsAreCheckedAsStrictlyAsInKafka(t *testing.T) {
	b := mustBroker(t, "log.cleaner.enable=false")
	for input, want := range map[string]string{
		"segment.bytes=1048575":                           "from 1048576",
		"segment.bytes=2MiB":                              "not a whole number",
		"retention.ms=-2":                                 "at least -1",
		"compression.type=GZIP":                           "not one of",
		"cleanup.policy=delete,":                          "not a list drawn from",
		"cleanup.policy=compact":                          "log.cleaner.enable=false",
		"retenton.ms=1":                                   "the nearest is retention.ms",
		"log.retention.ms=1":                              "on a topic its name is retention.ms",
		"preallocate=true":                                "does not support this Kafka topic setting",
		"min.compaction.lag.ms=2;max.compaction.lag.ms=1": "must not be below min.compaction.lag.ms",
	} {
		_, err := b.Topic(entries(t, input))
		wantError(t, input, err, want)
	}
}

func TestStoredTopicSurvivesABrokerThatDisagrees(t *testing.T) {
	got := mustBroker(t, "log.cleaner.enable=false").StoredTopic(entries(t, "from.the.future=1;cleanup.policy=compact"))
	if !got.Compact || got.Delete {
		t.Errorf("a compacted topic became %+v", got)
	}
}

func TestTopicDescriptionsShowEffectiveValuesAndSources(t *testing.T) {
	described := mustBroker(t, "log.roll.hours=1").DescribeTopic(entries(t, "flush.messages=1;internal.segment.bytes=9"))
	for _, want := range []Description{
		{Name: "segment.ms", Value: "3600000", Source: SourceStaticBroker},
		{Name: "flush.messages", Value: "1", Source: SourceTopic},
		{Name: "internal.segment.bytes", Value: "9", Source: SourceTopic},
		{Name: "retention.ms", Value: "604800000", Source: SourceDefault},
	} {
		if !slices.ContainsFunc(described, func(d Description) bool {
			return d.Name == want.Name && d.Value == want.Value && d.Source == want.Source
		}) {
			t.Errorf("missing %+v", want)
		}
	}
}

func TestOnlyNewTopicsTakeTheBrokersCommitRule(t *testing.T) {
	if got := mustBroker(t, "").NewTopicOverrides(); got != nil {
		t.Errorf("by default a new topic has %v", got)
	}
	b := mustBroker(t, "replication.commit=majority")
	for want, overrides := range map[string][]Entry{"isr": nil, "majority": b.NewTopicOverrides()} {
		if v, err := b.topicValues(overrides); err != nil || v.get("replication.commit").text != want {
			t.Errorf("a topic with %v does not commit by %s (error %v)", overrides, want, err)
		}
	}
}
