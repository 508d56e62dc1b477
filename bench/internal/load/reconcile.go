package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/highwater-log/highwater/bench/internal/await"
	"github.com/highwater-log/highwater/bench/internal/verify"
)

// quietPeriod is how long a log, or a reader under faults, must stand still
// before records that it lacks are no longer expected.
const quietPeriod = 2 * time.Second

// expectedEnds is where each log would end if it held every record that was not refused, once.
func (t *trial) expectedEnds() []int64 {
	ends := t.perPartition(func(ledgers *[phases]verify.Ledger) int64 {
		return ledgers[early].Unrefused() + ledgers[measured].Unrefused()
	})
	for i, p := range t.partitions {
		ends[i] += p.markers.Load()
	}
	return ends
}

// awaitCommitted returns the logs' ends once the high watermarks have come to them.
func (t *trial) awaitCommitted() ([]int64, error) {
	expected := t.expectedEnds()
	last, moved := int64(-1), time.Now()
	for wait := pollInterval; ; wait = min(wait+pollInterval, retryBackoff) {
		ends, progress, err := t.committedEnds()
		if progress > last {
			last, moved = progress, time.Now()
		}
		still := time.Since(moved)
		if err == nil && (covers(ends, expected) || still > min(quietPeriod, t.spec.Drain)) {
			return ends, nil
		}
		if err != nil && still > t.spec.Drain {
			return nil, fmt.Errorf("the log stood still for %s: %w", t.spec.Drain, err)
		}
		if !await.Time(t.ctx, wait) {
			return nil, context.Cause(t.ctx)
		}
	}
}

// committedEnds fails while any log has records above its high watermark.
func (t *trial) committedEnds() (ends []int64, progress int64, err error) {
	committed, err := t.cluster.offsets(t.ctx, t.partitions, highWatermark)
	if err == nil {
		ends, err = t.cluster.offsets(t.ctx, t.partitions, logEnd)
	}
	if err != nil {
		t.cluster.refresh(t.ctx)
		return nil, 0, err
	}
	progress = sum(committed) + sum(ends)
	for i, p := range t.partitions {
		if committed[i] < ends[i] {
			return nil, progress, fmt.Errorf("%s is committed to offset %d of %d", p, committed[i], ends[i])
		}
	}
	return ends, progress, nil
}

func covers(offsets, wanted []int64) bool {
	for i := range offsets {
		if offsets[i] < wanted[i] {
			return false
		}
	}
	return true
}

// verify finds out what the log finally holds, and reconciles it with what was
// sent and read. Under faults the consumers may go on until drain ends.
func (t *trial) verify(drain context.Context) error {
	final, err := t.finalLog(drain)
	t.closeProducers()
	t.consumers.stop()
	if err != nil {
		t.result.Unverified = true
		// Without the final log only the senders' and consumers' counts mean anything.
		c, _ := t.reconcile(t.newViews(nil))
		t.result.Counts = Counts{Sent: c[measured].Sent, Acked: c[measured].Acked, Failed: c[measured].Failed, Unknown: c[measured].Unknown, Received: c[measured].Received}
		return err
	}
	counts, err := t.reconcile(final)
	t.result.Counts, t.result.Earlier = counts[measured], counts[early]
	return err
}

func (t *trial) finalLog(drain context.Context) ([]*view, error) {
	if t.hasFaults() {
		t.injected()
		// Records that faults keep from the consumers are a finding.
		_ = t.awaitReaders(drain, t.consumers.views(), t.expectedEnds(), quietPeriod)
		t.closeProducers()
		t.consumers.stop()
		if t.ctx.Err() != nil {
			return nil, context.Cause(t.ctx)
		}
		t.result.UnderFaults = t.probeUnderFaults()
		if err := t.hooks.Heal(t.ctx); err != nil {
			return nil, fmt.Errorf("healing the cluster: %w", err)
		}
	}
	ends, err := t.awaitCommitted()
	if err != nil {
		return nil, err
	}
	if !t.hasFaults() && len(t.consumers.subscriptions) > 0 {
		if err := t.awaitReaders(t.ctx, t.consumers.views(), ends, t.spec.Drain); err != nil {
			return nil, err
		}
		if t.tally.first() == nil {
			// A log is only ever cut when its leader changes, and no client saw that.
			return t.consumers.subscriptions[0], nil
		}
	}
	final := t.newViews(nil)
	return final, t.readLog(final, ends)
}

// reconcile needs the producers closed and all readers stopped.
func (t *trial) reconcile(final []*view) (counts [phases]Counts, err error) {
	var removed, foreign int64
	for _, topic := range t.topics {
		for _, p := range topic.partitions {
			log := final[p.ordinal]
			// Retention and compaction leave offsets without records, which loss never does.
			lost, vanished := log.removed, log.removed
			for ph := range phases {
				c := t.reconcileLanes(topic, log, ph)
				c.Lost, lost = max(0, c.Lost-lost), max(0, lost-c.Lost)
				c.Vanished, vanished = max(0, c.Vanished-vanished), max(0, vanished-c.Vanished)
				counts[ph].Add(c)
				foreign += c.Invented
			}
			removed, foreign = removed+log.removed, foreign+log.foreign
		}
	}
	if t.result.Removed = removed; removed > 0 {
		t.warn("retention or compaction removed %d records before they were verified; that many are not counted as lost", removed)
	}
	if foreign > 0 {
		err = fmt.Errorf("the log holds %d records that this trial did not send", foreign)
	}
	return counts, err
}

func (t *trial) reconcileLanes(topic *topic, log *view, ph phase) (total Counts) {
	for i, producer := range topic.producers {
		lane := verify.Lane{
			Ledger: &producer.ledgers[log.partition.index][ph], FinalLog: &log.traces[i][ph],
			Unacknowledged: t.spec.Acks == AcksNone,
		}
		for _, views := range t.consumers.subscriptions {
			lane.Subscriptions = append(lane.Subscriptions, &views[log.partition.ordinal].traces[i][ph])
		}
		total.Add(lane.Reconcile())
	}
	return total
}

func (t *trial) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(t.result.Warnings, warning) {
		t.result.Warnings = append(t.result.Warnings, warning)
	}
}
