package fault

import (
	"fmt"
	"slices"

	"github.com/highwater-log/highwater/bench/internal/verify"
)

// Promise is the settings on which the guarantees of docs/guarantees.md depend.
type Promise struct {
	Acks       int16 // 0, 1, or -1 for all
	Idempotent bool
	Retries    bool // the client sends again what may already be stored

	Replicas, MinInSync int
	Majority            bool // replication.commit=majority
	Unclean             bool // unclean.leader.election.enable
	SyncsEveryRecord    bool // flush.messages=1
	Discards            bool // retention or compaction removes records
}

// Strike is a fault as it was applied.
type Strike struct {
	Verb  Verb
	Nodes []int32
}

// History is what happened in a trial. The zero value is a trial without faults.
type History struct {
	Strikes []Strike
	// LeaderChanged is whether any partition began a new leader epoch.
	LeaderChanged bool
	// Replicas are the brokers that hold any of the trial's records.
	Replicas []int32
	// AlwaysInSync are the brokers that were never seen outside the ISR of any
	// partition. It is empty unless every partition was watched.
	AlwaysInSync []int32
}

// Judge says what the cluster did that its settings forbid, or "" if nothing.
func (p Promise) Judge(c verify.Counts, h History) string {
	mayLoseCommitted, whyNot := p.mayLoseCommitted(h)
	mayLoseAcked, whyNotAcked := mayLoseCommitted, whyNot
	if p.Acks == 1 && p.Replicas > 1 && len(h.Strikes) > 0 {
		mayLoseAcked, whyNotAcked = mayLoseCommitted || h.LeaderChanged, "although no leader changed"
	}
	// A log that loses its tail forgets the producers' sequence numbers with it.
	exactlyOnce := p.Idempotent && !mayLoseCommitted
	switch {
	case c.Lost > 0 && p.Acks != 0 && !p.Discards && !mayLoseAcked:
		return fmt.Sprintf("%d acknowledged records are missing from the log, %s", c.Lost, whyNotAcked)
	case c.Vanished > 0 && !p.Discards && !mayLoseCommitted:
		return fmt.Sprintf("%d records that a consumer read are missing from the log, %s", c.Vanished, whyNot)
	case c.Duplicated > 0 && exactlyOnce:
		return fmt.Sprintf("%d records were stored twice in spite of idempotence", c.Duplicated)
	case c.Duplicated > 0 && !p.Retries:
		return fmt.Sprintf("%d records were stored twice, although none was sent twice", c.Duplicated)
	case c.Reordered > 0 && exactlyOnce:
		return fmt.Sprintf("%d records were stored out of order in spite of idempotence", c.Reordered)
	}
	return ""
}

// copies is the fewest replicas that hold a record once it is committed.
func (p Promise) copies() int {
	if p.Majority {
		return p.Replicas/2 + 1
	}
	return max(1, min(p.MinInSync, p.Replicas))
}

func (p Promise) mayLoseCommitted(h History) (may bool, whyNot string) {
	if len(h.Strikes) == 0 {
		return false, "with no fault to explain it"
	}
	// Under majority commit, being in sync does not mean holding every committed record.
	if !p.Majority {
		struck := h.struckBy(func(v Verb) bool { return v != Heal && v != Restart })
		for _, id := range h.AlwaysInSync {
			if !slices.Contains(struck, id) {
				return false, fmt.Sprintf("although node %d stayed in sync and no fault struck it", id)
			}
		}
	}
	forgetful := h.struckBy(func(v Verb) bool { return v == Wipe || v == PowerLoss && !p.SyncsEveryRecord })
	if len(forgetful) >= p.copies() || p.Unclean && h.LeaderChanged {
		return true, ""
	}
	return false, fmt.Sprintf("although a committed record has %d or more copies and the faults could take only %d", p.copies(), len(forgetful))
}

// struckBy returns the distinct replicas that such faults struck.
func (h History) struckBy(counts func(Verb) bool) []int32 {
	return filter(h.Replicas, func(id int32) bool {
		return slices.ContainsFunc(h.Strikes, func(s Strike) bool { return counts(s.Verb) && slices.Contains(s.Nodes, id) })
	})
}
