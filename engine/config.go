package engine

import (
	"cmp"
	"math"
	"time"
)

// Config holds a log's settings, which mean what Kafka's do. Start from
// [DefaultConfig].
type Config struct {
	// A segment rolls before it would pass SegmentBytes (at most 2 GiB), span
	// more than SegmentAge less up to SegmentJitter, or overfill an index.
	SegmentBytes              int64
	SegmentAge, SegmentJitter time.Duration
	// IndexBytes caps each index of a segment. An entry is made once more than
	// IndexIntervalBytes were written since the last.
	IndexBytes, IndexIntervalBytes int
	// A sync is due after FlushMessages records or FlushInterval.
	// math.MaxInt64 is never.
	FlushMessages int64
	FlushInterval time.Duration
	// Old segments go once past RetentionAge or beyond RetentionBytes.
	// Negative is unlimited.
	RetentionAge   time.Duration
	RetentionBytes int64
	// ProducerExpiry is how long a silent idempotent producer is remembered.
	ProducerExpiry time.Duration
}

// DefaultConfig returns Kafka's defaults.
func DefaultConfig() Config {
	const day = 24 * time.Hour
	return Config{
		SegmentBytes:       1 << 30,
		SegmentAge:         7 * day,
		IndexBytes:         10 << 20,
		IndexIntervalBytes: 4096,
		FlushMessages:      math.MaxInt64,
		FlushInterval:      math.MaxInt64,
		RetentionAge:       7 * day,
		RetentionBytes:     -1,
		ProducerExpiry:     day,
	}
}

// usable gives its default to each setting that has no meaning unless positive,
// and keeps file positions within an index entry's 32 bits.
func (c Config) usable() *Config {
	defaults := DefaultConfig()
	c.SegmentBytes = min(cmp.Or(max(c.SegmentBytes, 0), defaults.SegmentBytes), maxSegmentBytes)
	c.SegmentAge = cmp.Or(max(c.SegmentAge, 0), defaults.SegmentAge)
	c.IndexBytes = min(cmp.Or(max(c.IndexBytes, 0), defaults.IndexBytes), math.MaxInt32)
	c.FlushMessages = cmp.Or(max(c.FlushMessages, 0), defaults.FlushMessages)
	c.ProducerExpiry = cmp.Or(max(c.ProducerExpiry, 0), defaults.ProducerExpiry)
	return &c
}
