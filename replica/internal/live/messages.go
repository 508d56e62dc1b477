package live

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/highwater-log/highwater/engine"
)

// FetchRequest tells a leader where a follower stands, and allows it one reply.
// It lists only the partitions whose position is new on this connection.
type FetchRequest struct {
	Follower    int32
	BrokerEpoch int64
	// MetadataVersion lets the leader tell a position that is ahead of its own
	// metadata, which it holds, from one that is behind, which it drops.
	MetadataVersion int64
	Positions       []Position
}

// Position is where a follower's log ends. It is also its acknowledgement.
type Position struct {
	Key         Key
	LeaderEpoch int32
	// LastEpoch is that of the follower's last batch, or -1.
	LastEpoch                   int32
	LogStart, LogEnd, SyncedEnd int64
	// Eager asks for each new high watermark at once: consumers wait for it.
	Eager bool
}

// Verdict is what a leader makes of a Position.
type Verdict int8

const (
	// Matches means that the follower's log is a prefix of the leader's.
	Matches Verdict = iota
	// Diverges means that the leader's epoch Epoch ends at EpochEnd.
	Diverges
	// StartOver means that the follower must empty its log, and go on from
	// the leader's log start.
	StartOver
)

// Judgement is a Verdict with its particulars.
type Judgement struct {
	Verdict  Verdict
	Epoch    int32
	EpochEnd int64
}

// Entry is a leader's answer to the Position that Key, LeaderEpoch and Offset
// repeat. A reply is a list of them.
type Entry struct {
	Key         Key
	LeaderEpoch int32
	Offset      int64

	Judgement
	Marks

	// The records are in Span on the leader, and in Data on the follower.
	Span engine.Span
	Data []byte
}

// Marks are the offsets that a leader passes on to its followers.
type Marks struct {
	LogStart, HighWatermark, TombstoneFloor int64
}

var errMalformed = errors.New("malformed replication message")

func (r *FetchRequest) appendTo(dst []byte) []byte {
	dst = kbin.AppendInt32(dst, r.Follower)
	dst = kbin.AppendInt64(dst, r.BrokerEpoch)
	dst = kbin.AppendInt64(dst, r.MetadataVersion)
	for _, p := range r.Positions {
		dst = p.Key.appendTo(dst)
		dst = kbin.AppendInt32(dst, p.LeaderEpoch)
		dst = kbin.AppendInt32(dst, p.LastEpoch)
		dst = kbin.AppendInt64(dst, p.LogStart)
		dst = kbin.AppendInt64(dst, p.LogEnd)
		dst = kbin.AppendInt64(dst, p.SyncedEnd)
		dst = kbin.AppendBool(dst, p.Eager)
	}
	return dst
}

func (r *FetchRequest) decode(frame []byte) error {
	in := kbin.Reader{Src: frame}
	*r = FetchRequest{Follower: in.Int32(), BrokerEpoch: in.Int64(), MetadataVersion: in.Int64(), Positions: r.Positions[:0]}
	for in.Ok() && len(in.Src) > 0 {
		r.Positions = append(r.Positions, Position{
			Key: readKey(&in), LeaderEpoch: in.Int32(), LastEpoch: in.Int32(),
			LogStart: in.Int64(), LogEnd: in.Int64(), SyncedEnd: in.Int64(), Eager: in.Bool(),
		})
	}
	if !in.Ok() {
		return errMalformed
	}
	return nil
}

// appendHeader writes all of the entry but its records, which come next.
func (e *Entry) appendHeader(dst []byte) []byte {
	dst = e.Key.appendTo(dst)
	dst = kbin.AppendInt32(dst, e.LeaderEpoch)
	dst = kbin.AppendInt64(dst, e.Offset)
	dst = kbin.AppendInt8(dst, int8(e.Verdict))
	dst = kbin.AppendInt32(dst, e.Epoch)
	dst = kbin.AppendInt64(dst, e.EpochEnd)
	dst = kbin.AppendInt64(dst, e.LogStart)
	dst = kbin.AppendInt64(dst, e.HighWatermark)
	dst = kbin.AppendInt64(dst, e.TombstoneFloor)
	return kbin.AppendInt32(dst, int32(e.Span.Len()))
}

// decodeReply appends the entries of a reply. Their Data aliases frame.
func decodeReply(entries []Entry, frame []byte) ([]Entry, error) {
	in := kbin.Reader{Src: frame}
	for in.Ok() && len(in.Src) > 0 {
		entries = append(entries, Entry{
			Key: readKey(&in), LeaderEpoch: in.Int32(), Offset: in.Int64(),
			Judgement: Judgement{Verdict: Verdict(in.Int8()), Epoch: in.Int32(), EpochEnd: in.Int64()},
			Marks:     Marks{LogStart: in.Int64(), HighWatermark: in.Int64(), TombstoneFloor: in.Int64()},
			Data:      in.Span(int(in.Int32())),
		})
	}
	if !in.Ok() {
		return nil, errMalformed
	}
	return entries, nil
}

func (k Key) appendTo(dst []byte) []byte {
	return kbin.AppendInt32(kbin.AppendUuid(dst, k.Topic), k.Index)
}

func readKey(in *kbin.Reader) Key { return Key{Topic: in.Uuid(), Index: in.Int32()} }
