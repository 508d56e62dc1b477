package record

import "github.com/twmb/franz-go/pkg/kmsg"

// LeaderChange returns the control batch with which a KRaft leader begins its
// epoch. It takes up one offset, and consumers skip it.
func LeaderChange(timestamp int64, leader int32) Batch {
	const key = "\x00\x00\x00\x02" // Version 0, type LEADER_CHANGE.
	b := Single(timestamp, []byte(key), (&kmsg.LeaderChangeMessage{LeaderID: leader}).AppendTo(nil))
	b.setAttributes(controlBit)
	b.Reseal()
	return b
}
