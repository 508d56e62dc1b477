package live

import (
	"sync/atomic"
	"time"
)

// Stats count what happened to the partitions that this broker leads.
type Stats struct {
	Elections, ISRShrinks, ISRExpansions atomic.Int64
}

// Stage is a part of the time that a write takes.
type Stage int8

const (
	// Appending is the leader's write to its log.
	Appending Stage = iota
	// AwaitingReplicas runs from then until an acks=all write is committed.
	AwaitingReplicas
	// Syncing is a sync that flush.messages owes, on a leader or a follower.
	Syncing
)

// beginStage reads the clock only if somebody is observing, as does endStage.
func (m *Manager) beginStage() (now time.Time) {
	if m.opts.Observe != nil {
		now = m.opts.Now()
	}
	return now
}

func (m *Manager) endStage(stage Stage, began time.Time) (now time.Time) {
	if m.opts.Observe != nil {
		now = m.opts.Now()
		m.opts.Observe(stage, now.Sub(began))
	}
	return now
}
