package engine

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine/vfs"
)

func isSync(op vfs.Op) bool { return op == vfs.OpSync || op == vfs.OpSyncDir }

// stallFirstSync holds the next sync of a .log file until release is called.
func stallFirstSync(mem *vfs.Mem) (stalled <-chan struct{}, release func(), syncs *atomic.Int32) {
	reached, released := make(chan struct{}), make(chan struct{})
	syncs = new(atomic.Int32)
	mem.SetFault(func(op vfs.Op, name string) error {
		if op == vfs.OpSync && strings.HasSuffix(name, logSuffix) && syncs.Add(1) == 1 {
			close(reached)
			<-released
		}
		return nil
	})
	return reached, func() { close(released) }, syncs
}

func TestCreatingAppendingAndRollingSyncNothing(t *testing.T) {
	r := newRig(t, smallConfig())
	ops := r.trace("", func() {
		_, err := r.store.Open(PartitionID{"other", 0}, testTopic, r.cfg)
		check(t, err)
		r.fill(0, 20)
		check(t, r.SyncIfDue())
	})
	if slices.ContainsFunc(ops, isSync) {
		t.Fatalf("synced among %v", ops)
	}
}

func TestSyncedSegmentExistsAfterPowerLoss(t *testing.T) {
	r := newRig(t, smallConfig())
	for range 12 {
		r.fill(0, 1)
		check(t, r.Sync())
		for seed := range uint64(20) {
			wantEqual(t, "end", r.on(r.mem.Crash(seed)).EndOffset(), r.EndOffset())
		}
	}
}

func TestAppendsAndReadsGoOnWhileARolledSegmentSyncs(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 6)
	stalled, release, _ := stallFirstSync(r.mem)
	maintained := make(chan error)
	go func() { maintained <- r.Maintain() }()
	<-stalled
	r.fill(0, 20)
	r.wantEveryOffset(26)
	release()
	check(t, <-maintained)
	wantSlice(t, "summaries", basesWith(r.names(), summarySuffix), 0)
}

func TestConcurrentWritersShareOneSync(t *testing.T) {
	cfg := DefaultConfig()
	cfg.FlushMessages = 1
	r := newRig(t, cfg)
	stalled, release, syncs := stallFirstSync(r.mem)
	var writers sync.WaitGroup
	for i := range 10 {
		r.fill(0, 1)
		writers.Go(func() {
			if err := r.SyncIfDue(); err != nil || r.AckableEnd() <= int64(i) {
				t.Errorf("offset %d: ackable to %d, error %v", i, r.AckableEnd(), err)
			}
		})
		<-stalled
	}
	wantEqual(t, "ackable before any sync", r.AckableEnd(), 0)
	release()
	writers.Wait()
	wantEqual(t, "syncs", syncs.Load(), 2)
}

func TestFlushSettingsDecideWhenASyncIsDue(t *testing.T) {
	cfg := DefaultConfig()
	cfg.FlushMessages, cfg.FlushInterval = 3, time.Second
	r := newRig(t, cfg)
	flush := func() { check(t, inOrder(r.SyncIfDue, r.Maintain)) }
	r.fill(0, 2)
	wantSlice(t, "after two records", r.trace(logSuffix, flush))
	wantEqual(t, "ackable", r.AckableEnd(), 2)
	r.fill(0, 1)
	wantSlice(t, "after three", r.trace(logSuffix, flush), vfs.OpSync)
	r.fill(0, 1)
	r.advance(time.Second)
	wantSlice(t, "after a second", r.trace(logSuffix, flush), vfs.OpSync)
}

func TestWhatRecoveryKeepsIsSyncedBeforeItIsAckable(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 12)
	r.cfg.FlushMessages = 1
	r = r.on(r.mem.Kill())
	wantEqual(t, "ackable", r.AckableEnd(), 12)
	for seed := range uint64(20) {
		wantEqual(t, "end", r.on(r.mem.Crash(seed)).EndOffset(), 12)
	}
}

func TestFailedSyncTakesTheStoreOfflineForGood(t *testing.T) {
	r := newRig(t, smallConfig())
	other, err := r.store.Open(PartitionID{"other", 0}, testTopic, r.cfg)
	check(t, err)
	r.fill(0, 1)
	check(t, r.Sync())
	r.fill(0, 6)
	failOnce(r.mem, vfs.OpSync, syscall.EIO)
	wantError(t, r.Sync(), syscall.EIO)

	for _, err := range []error{r.Sync(), r.Maintain(), r.put(0, plain(1)).Err, r.Truncate(0), other.Reset(1), r.store.Close(7)} {
		wantError(t, err, ErrOffline)
	}
	wantEqual(t, "synced", r.synced.Load(), 1)
	wantSlice(t, "summaries", basesWith(r.names(), summarySuffix))
	wantEqual(t, "clean epoch", r.on(r.mem).store.CleanEpoch(), -1)
}

func TestFailedWriteAcknowledgesNothingUnwritten(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 4)
	r.mem.SetFault(func(op vfs.Op, name string) error {
		if op == vfs.OpWrite && strings.HasSuffix(name, segmentName(5, logSuffix)) {
			return syscall.ENOSPC
		}
		return nil
	})
	results := make([]Appended, 3)
	r.Append(0, split(slices.Concat(plain(1), sequenced(1, 0, 0, 1), sequenced(1, 0, 0, 1))), results)
	wantEqual(t, "the batch before the roll", results[0], Appended{BaseOffset: 4, EndOffset: 5})
	wantEqual(t, "the batch that failed", results[1], refused(r.store.Err()))
	wantEqual(t, "its retry", results[2], refused(r.store.Err()))
	wantError(t, r.store.Err(), syscall.ENOSPC)
	wantSlice(t, "log", r.offsets(), 0, 1, 2, 3, 4)
	wantEqual(t, "end after a restart", r.on(r.mem.Kill()).EndOffset(), 5)
}

func TestRunningOutOfDescriptorsIsClearAndPasses(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 5)
	failOnce(r.mem, vfs.OpCreate, syscall.EMFILE)
	wantMessage(t, r.put(0, plain(1)).Err, "out of file descriptors")
	r.fill(0, 1)
	failOnce(r.mem, vfs.OpOpen, syscall.EMFILE)
	wantMessage(t, r.Sync(), "out of file descriptors")
	check(t, r.Sync())
	r.on(r.mem.Crash(1)).wantEveryOffset(6)
}
