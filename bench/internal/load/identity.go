package load

import (
	"encoding/binary"
	"time"
)

// phase tells the records that count from those that prepare the ground.
type phase uint8

const (
	early    phase = iota // backlog and warm-up
	measured              // due within the window
	phases
)

// identity opens every value:
//
//	due: 64 bits | phase: 1 bit | producer: 15 bits | sequence: 48 bits
//
// With the partition that holds the record, phase and producer name its lane.
type identity struct {
	due      time.Duration // on the trial's clock
	sequence int64
	producer uint16
	phase    phase
}

const (
	identitySize = 16
	sequenceBits = 48
	// markerProducer signs the records that steer a trial and are not part of its load.
	markerProducer = 1<<15 - 1
)

func (id identity) put(value []byte) {
	binary.BigEndian.PutUint64(value, uint64(id.due))
	binary.BigEndian.PutUint64(value[8:], uint64(id.phase)<<63|uint64(id.producer)<<sequenceBits|uint64(id.sequence))
}

// identityOf needs a value of at least identitySize bytes.
func identityOf(value []byte) identity {
	word := binary.BigEndian.Uint64(value[8:])
	return identity{
		due:      time.Duration(binary.BigEndian.Uint64(value)),
		sequence: int64(word & (1<<sequenceBits - 1)),
		producer: uint16(word>>sequenceBits) & markerProducer,
		phase:    phase(word >> 63),
	}
}

func markerValue() []byte {
	value := make([]byte, identitySize)
	identity{producer: markerProducer}.put(value)
	return value
}

// run is count consecutive records of one lane that were due together.
// Accounting by runs is what keeps the cost per record low when flat out.
type run struct {
	identity // of the first
	count    int64
	key      int64 // a run with a key has one record
}

// absorb extends r by id if that is the record that follows it.
func (r *run) absorb(id identity) bool {
	id.sequence -= r.count
	if id != r.identity {
		return false
	}
	r.count++
	return true
}
