package live

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
)

// Timestamps with a special meaning in FindOffset.
const (
	Latest       = -1
	Earliest     = -2
	MaxTimestamp = -3
)

// FindOffset returns the first committed record at or after timestamp; every
// field is -1 if there is none.
func (p *Partition) FindOffset(reader Reader, timestamp int64) (engine.TimedOffset, error) {
	none := engine.TimedOffset{Offset: -1, Timestamp: -1, LeaderEpoch: -1}
	role := p.role.Load()
	if err := role.admits(reader); err != nil {
		return none, err
	}
	highWatermark := p.log.HighWatermark()
	// Until then, an earlier leader may have given a higher answer.
	settled := highWatermark >= role.epochStart

	var found engine.TimedOffset
	var ok bool
	var err error
	switch timestamp {
	case Earliest:
		start := p.log.StartOffset()
		return engine.TimedOffset{Offset: start, Timestamp: -1, LeaderEpoch: p.log.EpochAt(start)}, nil
	case Latest:
		if settled {
			return engine.TimedOffset{Offset: highWatermark, Timestamp: -1, LeaderEpoch: role.LeaderEpoch}, nil
		}
	case MaxTimestamp:
		found, ok, err = p.log.MaxTimestamp()
	default:
		found, ok, err = p.log.OffsetForTime(timestamp)
	}
	switch {
	case err != nil:
		return none, err
	case ok && found.Offset < highWatermark:
		return found, nil
	case !settled:
		return none, kerr.OffsetNotAvailable
	}
	return none, nil
}
