package group

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// maxNameBytes is what the stored format can hold in a string.
	maxNameBytes = math.MaxInt16
	// maxProtocols and maxProtocolBytes bound what one member offers.
	maxProtocols     = 32
	maxProtocolBytes = 1 << 20

	// Estimates of the memory that each thing takes, apart from its strings.
	groupOverhead  = 1024
	memberOverhead = 256
	offsetOverhead = 256
)

// ErrLimit is wrapped by every refusal that is due to a limit.
var ErrLimit = errors.New("limit reached")

func overLimit(code *kerr.Error, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %w", ErrLimit, fmt.Sprintf(format, args...), code)
}

// Usage is what the shards of one broker hold together. It is safe for concurrent use.
type Usage struct {
	// MaxGroups and MaxBytes stop growth. What a log already holds is loaded regardless.
	MaxGroups, MaxBytes int64

	groups            [len(States)]atomic.Int64
	bytes, rebalances atomic.Int64
}

// Groups counts the groups in a state.
func (u *Usage) Groups(state State) int64 { return u.groups[state].Load() }

// Bytes estimates the memory that groups and their offsets take.
func (u *Usage) Bytes() int64 { return u.bytes.Load() }

// Rebalances counts the generations begun.
func (u *Usage) Rebalances() int64 { return u.rebalances.Load() }

func (u *Usage) admitBytes(growth int) error {
	if growth > 0 && u.Bytes()+int64(growth) > u.MaxBytes {
		return overLimit(kerr.PolicyViolation, "a coordinator holds at most %d bytes of groups and offsets", u.MaxBytes)
	}
	return nil
}

func (u *Usage) admitGroup(id string) error {
	var groups int64
	for _, state := range States {
		groups += u.Groups(state)
	}
	switch {
	case len(id) > maxNameBytes:
		return overLimit(kerr.InvalidGroupID, "a group id has at most %d bytes", maxNameBytes)
	case groups >= u.MaxGroups:
		return overLimit(kerr.PolicyViolation, "a coordinator holds at most %d groups", u.MaxGroups)
	}
	return u.admitBytes(groupOverhead + len(id))
}

func (s *Shard) charge(bytes int) {
	s.charged += bytes
	s.usage.bytes.Add(int64(bytes))
}

// account brings the usage up to date with a group.
func (s *Shard) account(g *group) {
	size := groupOverhead + len(g.id) + len(g.protocolType) + memberOverhead*len(g.invited)
	for _, m := range g.members {
		size += m.size()
	}
	s.charge(size - g.charged)
	s.usage.groups[g.counted].Add(-1)
	s.usage.groups[g.state].Add(1)
	g.charged, g.counted = size, g.state
}
