package engine

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

func TestBatchesThatArriveTogetherShareOneWrite(t *testing.T) {
	r := newRig(t, DefaultConfig())
	batches, results := make([]record.Batch, 200), make([]Appended, 200)
	for i := range batches {
		batches[i] = plain(testStart)
	}
	wantSlice(t, "leader", r.trace("", func() { r.Append(0, batches, results) }), vfs.OpWrite)

	follower := newRig(t, DefaultConfig())
	replicate := func() { check(t, follower.AppendReplicated(slices.Concat(batches...), 0)) }
	wantSlice(t, "follower", follower.trace("", replicate), vfs.OpWrite)

	r.restart()
	follower.restart()
	for _, suffix := range []string{logSuffix, indexSuffix, timeIndexSuffix} {
		wantSlice(t, suffix, follower.file(0, suffix), r.file(0, suffix)...)
	}
}

func TestIndexEntriesFollowKafkasRule(t *testing.T) {
	r := newRig(t, smallConfig())
	for _, timestamp := range []int64{5, 9, 7, 8, 8, 10} {
		check(t, r.put(0, plain(timestamp)).Err)
	}
	wantSlice(t, "offset index", r.file(0, indexSuffix), 0, 0, 0, 2, 0, 0, 0, 200, 0, 0, 0, 4, 0, 0, 1, 144)
	wantSlice(t, "time index", r.file(0, timeIndexSuffix), 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 1)
}

func TestSegmentsRoll(t *testing.T) {
	for name, test := range map[string]struct {
		configure  func(*Config)
		timestamps []int64
		bases      []int64
	}{
		"by size":         {func(c *Config) { c.SegmentBytes = 200 }, []int64{1, 1, 1, 1, 1}, []int64{0, 2, 4}},
		"by record time":  {func(c *Config) { c.SegmentAge = time.Second }, []int64{0, 1000, 1001, 5}, []int64{0, 2}},
		"by the clock":    {func(c *Config) { c.SegmentAge = time.Minute }, []int64{-1, -1, -1, -1}, []int64{0, 2}},
		"by offset index": {func(c *Config) { c.IndexBytes, c.IndexIntervalBytes = 36, 0 }, []int64{1, 1, 1, 1, 1, 1}, []int64{0, 5}},
		"by time index":   {func(c *Config) { c.IndexBytes, c.IndexIntervalBytes = 36, 0 }, []int64{1, 2, 3, 4}, []int64{0, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := DefaultConfig()
			test.configure(&cfg)
			r := newRig(t, cfg)
			for _, timestamp := range test.timestamps {
				check(t, r.put(0, plain(timestamp)).Err)
				r.advance(time.Minute)
			}
			wantSlice(t, "segments", r.bases(), test.bases...)
		})
	}
}

func TestJitterShortensSegmentsUnevenly(t *testing.T) {
	cfg := DefaultConfig()
	cfg.SegmentAge, cfg.SegmentJitter = 20*time.Millisecond, 10*time.Millisecond
	r := newRig(t, cfg)
	r.fill(0, 300)
	var lengths []int64
	for _, s := range r.SealedSegments() {
		lengths = append(lengths, s.End-s.Base)
	}
	if shortest, longest := slices.Min(lengths), slices.Max(lengths); shortest < 11 || longest > 21 || shortest == longest {
		t.Fatalf("segments hold %v batches a millisecond apart", lengths)
	}
}

func TestRefusedBatchDoesNotStopTheOthers(t *testing.T) {
	r := newRig(t, smallConfig())
	batches := []record.Batch{
		sequenced(1, 0, 0, 2), record.Single(1, nil, make([]byte, 600)), sequenced(1, 0, 5, 1),
		sequenced(1, 0, 0, 2), sequenced(1, 0, 2, 1),
	}
	results := make([]Appended, len(batches))
	r.Append(0, batches, results)
	wantSlice(t, "outcomes", results,
		Appended{EndOffset: 2}, refused(ErrBatchExceedsSegment), refused(ErrOutOfOrderSequence),
		Appended{EndOffset: 2, Duplicate: true}, Appended{BaseOffset: 2, EndOffset: 3})
	wantError(t, r.put(0, plain(1)[:70]).Err, record.ErrCorrupt)
	wantSlice(t, "log", r.offsets(), 0, 2)
}

func TestFollowerKeepsTheGoodPrefix(t *testing.T) {
	good := slices.Concat(stamped(plain(1), 3, 1), stamped(plain(1), 7, 2))
	for name, test := range map[string]struct {
		rest record.Batch
		err  error
	}{
		"partial batch":    {stamped(plain(1), 8, 2)[:80], nil},
		"later epoch":      {stamped(plain(1), 8, 3), nil},
		"bad checksum":     {flip(90)(stamped(plain(1), 8, 2)), record.ErrCorrupt},
		"falling offset":   {stamped(plain(1), 7, 2), record.ErrCorrupt},
		"offset overflows": {stamped(plain(1), math.MaxInt64, 2), record.ErrCorrupt},
		"zeros":            {make([]byte, 100), record.ErrCorrupt},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallConfig())
			wantError(t, r.AppendReplicated(slices.Concat(good, test.rest), 2), test.err)
			wantSlice(t, "log", r.offsets(), 3, 7)
			check(t, r.store.Err())
		})
	}
}

func TestOverlappingBatchRestartsOnlyAnEmptyLog(t *testing.T) {
	r := newRig(t, smallConfig())
	check(t, r.Reset(11))
	check(t, r.AppendReplicated(stamped(sequenced(1, 0, 0, 3), 10, 0), 0))
	wantError(t, r.AppendReplicated(stamped(sequenced(1, 0, 3, 3), 12, 0), 0), ErrOverlap)
	wantSlice(t, "log", r.offsets(), 10)
}

func TestRelativeOffsetsNeverOverflow(t *testing.T) {
	r := newRig(t, DefaultConfig())
	offsets := []int64{0, math.MaxInt32, math.MaxInt32 + 1, 1 << 40, 1 << 41}
	for _, offset := range offsets {
		check(t, r.AppendReplicated(stamped(plain(1), offset, 0), 0))
	}
	wantSlice(t, "segments", r.bases(), 0, math.MaxInt32+1, 1<<40, 1<<41)
	p := r.beginPass()
	wantMessage(t, compact(p, p.Segments, func(record.Batch) bool { return true }), "do not fit")
	wantSlice(t, "log after a kill", r.on(r.mem.Kill()).offsets(), offsets...)
}

func TestEpochEndFollowsKafkasRules(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(2, 4)
	r.fill(5, 4)
	r.BeginEpoch(7)
	want := map[int32][2]int64{-1: {-1, -1}, 1: {1, 0}, 2: {2, 4}, 4: {2, 4}, 6: {5, 8}, 7: {7, 8}, 8: {-1, -1}}
	for epoch, answer := range want {
		found, end := r.EpochEnd(epoch)
		wantEqual(t, "end of an epoch", [2]int64{int64(found), end}, answer)
	}
	wantEqual(t, "last epoch", r.LastEpoch(), 5)

	r.SetHighWatermark(8)
	check(t, r.AdvanceStart(6))
	r.restart()
	found, end := r.EpochEnd(2)
	wantEqual(t, "end of a deleted epoch", [2]int64{int64(found), end}, [2]int64{2, 6})
}

func TestEmptyLeadershipYieldsToTheBatchesThatFollow(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(1, 2)
	for i, epoch := range []int32{1, 3} {
		r.BeginEpoch(5)
		check(t, r.AppendReplicated(stamped(plain(1), int64(2+i), epoch), 6))
		wantEqual(t, "last epoch", r.LastEpoch(), epoch)
	}
	wantSlice(t, "epochs", r.epochs, epochStart{1, 0}, epochStart{3, 3})
}

func TestRetryOfAnyOfFiveBatchesGetsItsOriginalOffset(t *testing.T) {
	for name, disturb := range map[string]func(*rig){
		"at once":        func(*rig) {},
		"after restart":  func(r *rig) { r.restart() },
		"after a kill":   func(r *rig) { check(t, r.Maintain()); *r = *r.on(r.mem.Kill()) },
		"after truncate": func(r *rig) { r.put(0, sequenced(1, 0, 7, 1)); check(t, r.Truncate(7)) },
		"after truncate to the start and a kill": func(r *rig) {
			r.put(0, sequenced(1, 0, 7, 1))
			r.SetHighWatermark(7)
			check(t, errors.Join(r.AdvanceStart(7), r.Truncate(7)))
			*r = *r.on(r.mem.Kill())
		},
		"after deletion": func(r *rig) { r.SetHighWatermark(7); check(t, r.AdvanceStart(7)); r.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallConfig())
			for sequence := range int32(7) {
				check(t, r.put(0, sequenced(1, 0, sequence, 1)).Err)
			}
			disturb(r)
			for offset := int64(2); offset < 7; offset++ {
				wantEqual(t, "retry", r.put(1, sequenced(1, 0, int32(offset), 1)), Appended{offset, offset + 1, true, nil})
			}
			wantError(t, r.put(1, sequenced(1, 0, 1, 1)).Err, ErrOutOfOrderSequence)
			wantEqual(t, "next", r.put(1, sequenced(1, 0, 7, 1)), Appended{BaseOffset: 7, EndOffset: 8})
		})
	}
}

func TestSequencesFollowKafkasRules(t *testing.T) {
	r := newRig(t, smallConfig())
	for i, step := range []struct {
		batch record.Batch
		err   error
	}{
		{sequenced(1, 0, 1, 1), ErrOutOfOrderSequence}, // it overtook the first batch of a new log
		{sequenced(1, 0, 0, 1), nil},
		{sequenced(1, 1, 1, 1), ErrOutOfOrderSequence},
		{sequenced(1, 1, 0, 1), nil},
		{sequenced(1, 0, 1, 1), ErrStaleProducerEpoch},
		{sequenced(2, 0, math.MaxInt32, 1), nil},
		{sequenced(2, 0, 0, 1), nil},
	} {
		if got := r.put(0, step.batch); !errors.Is(got.Err, step.err) || got.Duplicate {
			t.Fatalf("batch %d: got %+v, want error %v", i, got, step.err)
		}
	}
}

func TestSilentProducersAreForgotten(t *testing.T) {
	r := newRig(t, smallConfig())
	r.put(0, sequenced(1, 0, 0, 1))
	r.advance(23 * time.Hour)
	r.put(0, sequenced(2, 0, 0, 1))
	r.restart()
	r.advance(2 * time.Hour)
	check(t, r.Maintain())
	remembered := r.ProducerLastOffsets()
	if len(remembered) != 1 || remembered[2] != 1 {
		t.Fatalf("remembered %v, want only producer 2 at offset 1", remembered)
	}
}
