package config

import (
	"slices"
	"time"

	"github.com/highwater-log/highwater/engine/record"
)

// Topic holds the settings of one topic, with the broker's defaults filled in.
// Durations saturate at math.MaxInt64, which means never.
type Topic struct {
	SegmentBytes                   int64
	SegmentAge, SegmentJitter      time.Duration
	IndexBytes, IndexIntervalBytes int
	FlushMessages                  int64
	FlushInterval                  time.Duration

	Delete, Compact bool          // the cleanup policy
	RetentionAge    time.Duration // negative is unlimited
	RetentionBytes  int64         // negative is unlimited

	MinDirtyRatio                      float64
	DeleteRetention                    time.Duration
	MinCompactionLag, MaxCompactionLag time.Duration

	MaxMessageBytes, MaxDecompressedBytes     int
	Recompress                                bool // store batches under Codec, whatever the producer chose
	Codec                                     record.Codec
	LogAppendTime                             bool
	TimestampBeforeMaxMs, TimestampAfterMaxMs int64

	MinInsyncReplicas     int
	UncleanLeaderElection bool
	MaxLagMessages        int64
}

// Topic checks a topic's overrides, as strictly as Kafka does, and applies them
// to the broker's defaults. The error suits INVALID_CONFIG.
func (b Broker) Topic(overrides []Entry) (Topic, error) {
	v, err := b.topicValues(overrides)
	if err == nil {
		err = v.check()
	}
	if err != nil {
		return Topic{}, err
	}
	return v.topic(), nil
}

// StoredTopic is Topic for overrides that the cluster has already accepted. It
// cannot fail, because a topic must stay open on a broker whose own settings
// have since come to disagree with it.
func (b Broker) StoredTopic(overrides []Entry) Topic {
	v, _ := b.topicValues(overrides)
	return v.topic()
}

// NewTopicOverrides are those that a topic created through this broker starts
// with, so that no other broker's settings can change them.
func (b Broker) NewTopicOverrides() (overrides []Entry) {
	for _, name := range TopicNames() {
		if s := topicSettings[name]; s.pinned && b.values.get(s.Name).text != s.Default {
			overrides = append(overrides, Entry{Name: name, Value: b.values.get(s.Name).text})
		}
	}
	return overrides
}

// topicValues are a topic's overrides above a broker's settings.
type topicValues struct {
	overrides layer
	broker    values
}

// topicValues returns the valid overrides, and the first that is not.
func (b Broker) topicValues(overrides []Entry) (topicValues, error) {
	v := topicValues{overrides: make(layer, len(overrides)), broker: b.values}
	var first error
	for _, e := range overrides {
		s, ok := topicSettings[e.Name]
		if !ok {
			if first == nil {
				first = e.blame(unknownTopicSetting(e.Name))
			}
		} else if parsed, err := s.domain.parse(e.Value); err == nil {
			v.overrides[e.Name] = assignment{parsed, e, SourceTopic}
		} else if first == nil {
			first = e.blame(err)
		}
	}
	return v, first
}

func (v topicValues) get(name string) assignment {
	if a, ok := v.overrides[name]; ok {
		return a
	}
	if s := topicSettings[name]; s.pinned {
		return defaults[s.Name]
	} else if s.Name != "" {
		return v.broker.get(s.Name)
	}
	return assignment{source: SourceDefault}
}

func (v topicValues) millis(name string) time.Duration {
	return toDuration(v.get(name).integer, time.Millisecond)
}

func (v topicValues) hasPolicy(policy string) bool {
	return slices.Contains(splitList(v.get("cleanup.policy").text), policy)
}

func (v topicValues) check() error {
	if v.hasPolicy("compact") && !v.broker.bool("log.cleaner.enable") {
		return v.get("cleanup.policy").entry.blamef("compact needs the log cleaner, but log.cleaner.enable=false")
	}
	return checkOrder(v.get("min.compaction.lag.ms"), v.get("max.compaction.lag.ms"))
}

var codecs = map[string]record.Codec{
	"uncompressed": record.None, "gzip": record.Gzip, "snappy": record.Snappy, "lz4": record.LZ4, "zstd": record.Zstd,
}

func (v topicValues) topic() Topic {
	t := Topic{
		SegmentBytes:          v.get("segment.bytes").integer,
		SegmentAge:            v.millis("segment.ms"),
		SegmentJitter:         v.millis("segment.jitter.ms"),
		IndexBytes:            int(v.get("segment.index.bytes").integer),
		IndexIntervalBytes:    int(v.get("index.interval.bytes").integer),
		FlushMessages:         v.get("flush.messages").integer,
		FlushInterval:         v.millis("flush.ms"),
		Delete:                v.hasPolicy("delete"),
		Compact:               v.hasPolicy("compact"),
		RetentionAge:          v.millis("retention.ms"),
		RetentionBytes:        v.get("retention.bytes").integer,
		MinDirtyRatio:         v.get("min.cleanable.dirty.ratio").real,
		DeleteRetention:       v.millis("delete.retention.ms"),
		MinCompactionLag:      v.millis("min.compaction.lag.ms"),
		MaxCompactionLag:      v.millis("max.compaction.lag.ms"),
		MaxMessageBytes:       int(v.get("max.message.bytes").integer),
		MaxDecompressedBytes:  int(v.get("max.decompressed.message.bytes").integer),
		LogAppendTime:         v.get("message.timestamp.type").text == "LogAppendTime",
		TimestampBeforeMaxMs:  v.get("message.timestamp.before.max.ms").integer,
		TimestampAfterMaxMs:   v.get("message.timestamp.after.max.ms").integer,
		MinInsyncReplicas:     int(v.get("min.insync.replicas").integer),
		MaxLagMessages:        v.get("replica.lag.max.messages").integer,
		UncleanLeaderElection: v.get("unclean.leader.election.enable").text == "true",
	}
	t.Codec, t.Recompress = codecs[v.get("compression.type").text]
	if small, ok := v.overrides["internal.segment.bytes"]; ok {
		t.SegmentBytes = small.integer
	}
	return t
}
