package engine

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine/vfs"
)

func (r *rig) read(offset int64) Span {
	r.t.Helper()
	span, err := r.Read(offset, noLimit, 1<<20, true)
	check(r.t, err)
	return span
}

// wantEveryOffset looks up each batch of a log that fill wrote, by offset and by time.
func (r *rig) wantEveryOffset(end int64) {
	r.t.Helper()
	wantEqual(r.t, "end", r.EndOffset(), end)
	for offset := range end {
		span, err := r.Read(offset, offset+1, 1<<20, true)
		check(r.t, err)
		wantSlice(r.t, "batch", spanBytes(r.t, span), stamped(plain(testStart+offset), offset, 0)...)
		span.Release()
		found, _, err := r.OffsetForTime(testStart + offset)
		check(r.t, err)
		wantEqual(r.t, "offset for time", found.Offset, offset)
	}
}

func TestReadingTheTailTouchesNoFileAndEndsOnABatch(t *testing.T) {
	r := newRig(t, DefaultConfig())
	r.fill(0, 3*recentLimit)
	wantSlice(t, "operations", r.trace("", func() {
		span, err := r.Read(2*recentLimit, 3*recentLimit-1, 250, false)
		check(t, err)
		wantEqual(t, "length", span.Len(), 200)
		wantEqual(t, "short", span.Short(), true)
		span.Release()
	}))
}

func TestReadOutsideTheLogIsRefused(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 3)
	for _, offset := range []int64{-1, 4} {
		_, err := r.Read(offset, noLimit, 1000, true)
		wantError(t, err, ErrOffsetOutOfRange)
	}
	wantEqual(t, "span at the end", r.read(3), Span{})
}

func TestLookupsSpanTheMappedAndTheBufferedIndex(t *testing.T) {
	cfg := DefaultConfig()
	cfg.IndexIntervalBytes = 0
	r := newDiskRig(t, cfg)
	const batches = 5 * indexWriteBytes / offsetEntrySize / 2
	r.fill(0, batches)
	wantEqual(t, "index bytes written", len(r.file(0, indexSuffix)), 2*indexWriteBytes)
	r.wantEveryOffset(batches)
	r.restart()
	r.fill(0, batches)
	r.wantEveryOffset(2 * batches)
}

func TestTimeLookupReadsLittleWhenTimestampsStandStill(t *testing.T) {
	r := newRig(t, DefaultConfig())
	for range 5000 {
		r.put(0, plain(1))
	}
	r.fill(0, 100)
	reads := r.trace(logSuffix, func() {
		found, _, err := r.OffsetForTime(2)
		check(t, err)
		wantEqual(t, "offset", found.Offset, 5000)
	})
	if len(reads) > 8 {
		t.Fatalf("one lookup took %d reads", len(reads))
	}
}

func TestWrongIndexEntryNeverYieldsWrongRecords(t *testing.T) {
	for suffix, size := range map[string]int{indexSuffix: offsetEntrySize, timeIndexSuffix: timeEntrySize} {
		for bit := range 3 * size * 8 {
			cfg := smallConfig()
			cfg.SegmentBytes = 800
			r := newRig(t, cfg)
			r.fill(0, 9)
			r.edit(0, suffix, func(data []byte) []byte {
				data[bit/8] ^= 1 << (bit % 8)
				return data
			})
			r.wantEveryOffset(9)
		}
	}
}

func TestSpanOutlivesDeletion(t *testing.T) {
	for name, remove := range map[string]func(*rig) error{
		"of its segment":   func(r *rig) error { return r.AdvanceStart(12) },
		"of its partition": func(r *rig) error { return r.store.Delete(testID) },
		"by the cleaner": func(r *rig) error {
			p := r.beginPass()
			return compact(p, p.Segments, even)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDiskRig(t, smallConfig())
			r.fill(0, 12)
			r.SetHighWatermark(12)
			span, want := r.read(0), r.file(0, logSuffix)
			defer span.Release()
			check(t, remove(r))
			wantSlice(t, "bytes", spanBytes(t, span), want...)
		})
	}
}

func TestTruncationCutsSpansAndNeverRewritesTheirBytes(t *testing.T) {
	r := newDiskRig(t, smallConfig())
	r.fill(0, 8)
	below, err := r.Read(0, 2, 1000, true)
	check(t, err)
	across, above := r.read(1), r.read(6)
	check(t, r.Truncate(3))
	r.fill(1, 8)

	wantEqual(t, "size of the cut file", len(r.file(0, logSuffix)), 300)
	wantEqual(t, "bytes below the cut", len(spanBytes(t, below)), 200)
	check(t, r.Truncate(1))
	for _, span := range []Span{below, across, above} {
		wantEqual(t, "cut", span.Cut(), true)
		_, err := span.ReadAt(make([]byte, 1), 0)
		wantError(t, err, ErrTruncated)
		span.Release()
	}
}

func TestOldSegmentsHoldFewDescriptorsAndNoneWhenIdle(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 1001)
	check(t, r.Maintain())
	readAll(t, r.Log)
	const filesPerSegment = 3
	wantEqual(t, "files and mappings after a scan", r.mem.OpenFiles(), 1+filesPerSegment*maxOpenSegments)
	for range 2 {
		r.advance(sweepInterval)
		check(t, r.Maintain())
	}
	wantEqual(t, "files when idle", r.mem.OpenFiles(), 1)
	wantSlice(t, "idle work", r.trace("", func() { r.advance(sweepInterval); check(t, r.Maintain()) }))
}

// readSomewhere fails if a batch does not name its own offset.
func readSomewhere(l *Log, i int64) error {
	start := l.StartOffset()
	offset := start + i%max(l.EndOffset()-start, 1)
	if _, _, err := l.OffsetForTime(testStart + offset); err != nil {
		return err
	}
	span, err := l.Read(offset, noLimit, 400, true)
	defer span.Release()
	data := make([]byte, span.Len())
	if err == nil {
		_, err = span.ReadAt(data, 0)
	}
	if errors.Is(err, ErrOffsetOutOfRange) || errors.Is(err, ErrTruncated) {
		return nil
	}
	for _, b := range split(data) {
		if b.BaseOffset() < offset || !bytes.Equal(b, stamped(plain(testStart+b.BaseOffset()), b.BaseOffset(), 0)) {
			return fmt.Errorf("a read at %d gave a wrong batch at %d", offset, b.BaseOffset())
		}
	}
	return err
}

func TestReadersSeeSoundBatchesWhileEverythingElseGoesOn(t *testing.T) {
	cfg := smallConfig()
	cfg.RetentionBytes = 20_000
	r := newRig(t, cfg)
	clean := func(int64) error {
		p, err := r.BeginPass()
		if err == nil && len(p.Segments) > 1 {
			err = compact(p, p.Segments[len(p.Segments)-2:], even)
		}
		if errors.Is(err, ErrAborted) || errors.Is(err, ErrTruncated) {
			return nil
		}
		return err
	}
	read := func(i int64) error { return readSomewhere(r.Log, i*7) }
	maintain := func(int64) error {
		r.advance(sweepInterval)
		return errors.Join(r.Maintain(), r.ApplyRetention(), r.Sync(), r.store.Checkpoint())
	}
	var done atomic.Bool
	var group sync.WaitGroup
	for _, work := range []func(int64) error{read, read, maintain, clean} {
		group.Go(func() {
			for i := int64(0); !done.Load(); i++ {
				runtime.Gosched()
				if err := work(i); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	r.mem.SetFault(func(vfs.Op, string) error { runtime.Gosched(); return nil })
	for i := range int64(150) {
		r.fill(0, 9)
		r.SetHighWatermark(r.EndOffset() - 8)
		check(t, r.Truncate(r.EndOffset()-i%8))
	}
	done.Store(true)
	group.Wait()
	r.restart()
	check(t, r.Damage())
}

func TestOnlyBatchesJustWrittenAreRecent(t *testing.T) {
	r := newRig(t, DefaultConfig())
	recent := func() (all []bool) {
		for offset := range r.EndOffset() {
			span := r.read(offset)
			all = append(all, span.Recent())
			span.Release()
		}
		return all
	}
	for _, pause := range []time.Duration{time.Hour, 900 * time.Millisecond, 900 * time.Millisecond, 0} {
		r.put(0, plain(testStart))
		r.advance(pause)
	}
	wantSlice(t, "while writing", recent(), false, true, true, true)
	r.advance(2 * time.Second)
	wantSlice(t, "once quiet", recent(), false, false, false, false)
}
