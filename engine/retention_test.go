package engine

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

func TestRetentionDeletesWholeCommittedSegments(t *testing.T) {
	for name, test := range map[string]struct {
		age              time.Duration
		bytes, committed int64
		start            int64
	}{
		"unlimited":               {-1, -1, 17, 0},
		"by age":                  {990 * time.Millisecond, -1, 17, 10},
		"by size":                 {-1, 800, 17, 5},
		"the active segment too":  {0, -1, 17, 17},
		"never past the mark":     {0, 0, 14, 10},
		"not while it is stalled": {0, 0, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := smallConfig()
			cfg.RetentionAge, cfg.RetentionBytes = test.age, test.bytes
			r := newRig(t, cfg)
			r.fill(0, 17)
			r.SetHighWatermark(test.committed)
			r.advance(time.Second)
			check(t, inOrder(r.ApplyRetention, r.ApplyRetention))
			wantEqual(t, "high watermark", r.HighWatermark(), test.committed)
			wantEqual(t, "first file", r.bases()[0], test.start)
			wantEqual(t, "size", r.Size(), (17-test.start)*100)
			wantEqual(t, "start after power loss", r.on(r.mem.Crash(1)).StartOffset(), test.start)
		})
	}
}

func TestRecordsWithoutTimestampsExpireByTheClock(t *testing.T) {
	r := newRig(t, smallConfig())
	r.put(0, plain(-1))
	r.SetHighWatermark(1)
	for _, start := range []int64{0, 1} {
		r.advance(4 * 24 * time.Hour)
		r.restart()
		check(t, r.ApplyRetention())
		wantEqual(t, "start", r.StartOffset(), start)
	}
}

func TestStartStaysAtOrBelowTheHighWatermark(t *testing.T) {
	r := newRig(t, smallConfig())
	offsets := func() []int64 { return []int64{r.StartOffset(), r.HighWatermark(), r.EndOffset()} }
	r.fill(0, 12)
	r.SetHighWatermark(7)
	check(t, r.AdvanceStart(11))
	r.SetHighWatermark(2)
	wantSlice(t, "after deleting records", offsets(), 7, 7, 12)
	wantSlice(t, "segments", r.bases(), 5, 10)
	check(t, r.Reset(50))
	wantSlice(t, "after falling behind the leader's start", offsets(), 50, 50, 50)
	check(t, r.Truncate(3))
	r.restart()
	wantSlice(t, "after truncating below the start", offsets(), 3, 3, 3)
}

func TestSwapMergesSegmentsAndKeepsGapsAcrossACrash(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 16)
	p := r.beginPass()
	check(t, compact(p, p.Segments[:2], even))
	wantError(t, compact(p, p.Segments[1:], even), ErrAborted)
	check(t, compact(p, p.Segments[2:], func(record.Batch) bool { return false }))
	check(t, inOrder(func() error { return p.Finish(15) }, r.Sync))
	check(t, r.folder.removeSegment(0, indexSuffix))

	r = r.on(r.mem.Crash(0))
	check(t, r.Damage())
	wantSlice(t, "log", r.offsets(), 0, 2, 4, 6, 8, 15)
	wantSlice(t, "segments", r.bases(), 0, 10, 15)
	wantEqual(t, "first dirty offset", r.FirstDirtyOffset(), 15)
}

func TestPassAbortsWhenTheLogChangesUnderIt(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*rig) error
		dirty  int64
	}{
		"truncation below the checkpoint": {func(r *rig) error { return r.Truncate(3) }, 3},
		"truncation above the run":        {func(r *rig) error { return r.Truncate(16) }, 5},
		"retention":                       {func(r *rig) error { return r.AdvanceStart(10) }, 10},
		"a new topic of the same name": {func(r *rig) error {
			_, err := r.store.Open(testID, [16]byte{2}, r.cfg)
			return err
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallConfig())
			r.fill(0, 17)
			r.SetHighWatermark(17)
			p := r.beginPass()
			check(t, p.Finish(5))
			w, err := p.Rewrite(p.Segments[:2])
			check(t, err)
			check(t, test.change(r))
			names := slices.DeleteFunc(r.names(), func(name string) bool { return name == segmentName(0, logSuffix+cleanedSuffix) })
			wantError(t, w.Commit(), ErrAborted)
			wantSlice(t, "files", r.names(), names...)
			r.restart()
			wantEqual(t, "first dirty offset", r.FirstDirtyOffset(), test.dirty)
		})
	}
}

func TestFailedSwapNeverHidesRecordsFromAReader(t *testing.T) {
	for failing := 0; ; failing++ {
		r := newRig(t, smallConfig())
		r.fill(0, 16)
		check(t, r.Maintain()) // So that every failing change is the swap's.
		p := r.beginPass()
		changes := 0
		r.mem.SetFault(func(op vfs.Op, _ string) error {
			if op == vfs.OpRead || op == vfs.OpOpen {
				return nil
			}
			if changes++; changes <= failing {
				return nil
			}
			return syscall.EIO
		})
		err := compact(p, p.Segments[:2], even)
		if err == nil {
			return
		}
		wantError(t, err, ErrOffline)
		wantSlice(t, "through open files", r.offsets()[:10], 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
		r.closeUnused()
		r.closeUnused()
		_, err = r.Read(0, noLimit, 1000, true)
		wantError(t, err, ErrOffline)
		if recovered := len(r.on(r.mem.Kill()).offsets()); recovered != 16 && recovered != 11 {
			t.Fatalf("failing change %d: recovered %d batches", failing, recovered)
		}
	}
}

// closeWatcher tells of each file that is closed.
type closeWatcher struct {
	vfs.FS
	closing func(name string)
}

type watchedFile struct {
	vfs.File
	closing func()
}

func (w *closeWatcher) Open(name string, mode vfs.Mode) (vfs.File, error) {
	file, err := w.FS.Open(name, mode)
	if err != nil {
		return nil, err
	}
	return watchedFile{file, func() { w.closing(name) }}, nil
}

func (f watchedFile) Close() error {
	f.closing()
	return f.File.Close()
}

// Closing a large deleted file is slow.
func TestLogCanBeReadWhileASwapClosesTheOldSegments(t *testing.T) {
	watcher := &closeWatcher{vfs.NewMem(), func(string) {}}
	r := newRig(t, smallConfig()).on(watcher)
	r.fill(0, 11)
	check(t, r.Maintain())
	p := r.beginPass()
	var closed []string
	watcher.closing = func(name string) {
		if !strings.HasSuffix(name, logSuffix) {
			return
		}
		if !r.structureMu.TryLock() {
			t.Fatalf("%s is closed under the lock that a reader needs to open the new segment", name)
		}
		r.structureMu.Unlock()
		wantSlice(t, "log", r.offsets(), 0, 2, 4, 6, 8, 10)
		closed = append(closed, name)
	}
	check(t, compact(p, p.Segments, even))
	wantSlice(t, "closed", closed, r.folder.segmentPath(0, logSuffix), r.folder.segmentPath(5, logSuffix))
}

func TestEmptiedBatchStaysOutOfTheTimeIndex(t *testing.T) {
	r := newRig(t, smallConfig())
	emptied := record.AppendEmpty(nil, stamped(plain(9), 1, 0))
	check(t, r.AppendReplicated(slices.Concat(stamped(plain(5), 0, 0), emptied), 0))
	r.restart()
	wantSlice(t, "time index", r.file(0, timeIndexSuffix), 0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0, 0)
}

func TestQuietLogRollsForTheCleaner(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 2)
	for _, sealed := range []int{0, 1, 1} {
		r.advance(40 * time.Second)
		check(t, r.RollIfOlder(time.Minute))
		wantEqual(t, "sealed segments", len(r.SealedSegments()), sealed)
	}
}
