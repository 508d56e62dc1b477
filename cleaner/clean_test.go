package cleaner

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

func TestOnlyTheLastValueOfEachKeyStaysUnderItsOwnCodec(t *testing.T) {
	for _, codec := range codecs {
		f := newFixture(t)
		f.Codec = codec
		f.segment("a=1 b=1 =keyless c=", "a=2")
		f.segment("b=2 d=1", "a=3")
		f.write("d=2")
		report := f.clean()
		f.expect("3:c= 5:b=2 6:d=1 7:a=3 8:d=2")
		if got := f.batches()[0].Codec(); got != codec || report.RecordsRemoved != 4 || report.Keys != 4 || report.To != 8 {
			t.Errorf("%v became %v; %+v", codec, got, report)
		}
	}
}

func TestUntouchedBatchesAreNotEncodedAgain(t *testing.T) {
	f := newFixture(t)
	// A record's attributes byte is unused, and any encoder would write 0 there.
	odd := f.build("a=1")
	odd[record.HeaderSize+1] = 1
	odd.Reseal()
	mustDo(f.append(odd).Err)
	for range 2 { // Once while it is dirty, once when it is clean.
		f.segment("b=1", "b=2")
		if f.clean().BytesWritten == 0 || !bytes.Equal(f.batches()[0], odd) {
			t.Fatalf("got %x, want %x", f.batches()[0], odd)
		}
	}
}

func TestSegmentsThatDoNotChangeAreNotWritten(t *testing.T) {
	f := newFixture(t)
	f.segment("a=1", "b=1")
	f.segment("c=1", "d=1")
	f.limitSegments(1)
	if report := f.clean(); report.BytesWritten != 0 || f.Log.FirstDirtyOffset() != 4 {
		t.Fatalf("%+v, first dirty offset %d", report, f.Log.FirstDirtyOffset())
	}
}

func TestSmallSegmentsMergeUpToTheSegmentSize(t *testing.T) {
	f := newFixture(t)
	for i := range 5 {
		f.segment(fmt.Sprintf("k%d=1", i))
	}
	f.limitSegments(2 * f.Log.SealedSegments()[0].Size)
	f.clean()
	f.expectSegments(0, 2, 4)
	f.expect("0:k0=1 1:k1=1 2:k2=1 3:k3=1 4:k4=1")
}

func TestCleaningStopsAtTheHighWatermark(t *testing.T) {
	f := newFixture(t)
	f.segment("k=0", "k=1")
	f.write("k=2")
	f.roll()
	f.clean()
	mustDo(f.Log.Truncate(2))
	f.expect("1:k=1")
}

func TestYoungRecordsAreLeftAloneAndSupersedeNothing(t *testing.T) {
	f := newFixture(t)
	f.Policy.MinLag = time.Minute
	f.segment("k=0", "k=1")
	f.pass(time.Minute)
	f.segment("k=2", "k=3")
	f.clean()
	f.expect("1:k=1 2:k=2 3:k=3")
	f.pass(time.Minute)
	f.clean()
	f.expect("3:k=3")
}

func TestTombstoneStaysUntilEveryReplicaHasIt(t *testing.T) {
	f := newFixture(t)
	f.segment("a=1 b=1", "a b")
	for _, step := range []struct {
		floor int64
		want  string
	}{{0, "2:a 3:b"}, {2, "2:a 3:b"}, {3, "3:b"}, {4, ""}} {
		f.TombstoneFloor = step.floor
		f.clean()
		f.expect(step.want)
		f.pass(2 * deleteRetention)
	}
}

func TestTombstoneStaysUntilTheHorizonInItsBatch(t *testing.T) {
	f := newFixture(t)
	f.segment("k=1", "k other=1")
	written := entriesOf(f.batches()...)[1]
	f.pass(100 * deleteRetention) // Its own age does not count.
	f.clean()
	f.Policy.DeleteRetention = 0 // Nor does a later setting.
	for _, wait := range []time.Duration{0, deleteRetention / 2, deleteRetention/2 - time.Millisecond} {
		f.pass(wait)
		f.restart()
		f.clean()
		if got := entriesOf(f.batches()...)[0]; got != written {
			t.Fatalf("the log starts with %v, want %v", got, written)
		}
	}
	f.pass(time.Millisecond)
	if report := f.clean(); report.TombstonesExpired != 1 {
		t.Fatalf("%+v", report)
	}
	f.expect("2:other=1")
}

func TestHorizonsThatWouldOverfillASegmentWaitForALaterPass(t *testing.T) {
	f := newFixture(t)
	f.segment("a b", "c d", "e=1 e f g h i j")
	limit := f.Log.SealedSegments()[0].Size + 7 // A horizon an hour ahead adds three bytes to a record.
	for _, want := range []string{
		"0:a 1:b 2:c 3:d 5:e 6:f 7:g 8:h 9:i 10:j",
		"2:c 3:d 5:e 6:f 7:g 8:h 9:i 10:j",
		"",
	} {
		must(cleanWithin(limit, f.Candidate, f.Options))
		if size := f.Log.SealedSegments()[0].Size; size > limit {
			t.Fatalf("the segment grew to %d bytes, past %d", size, limit)
		}
		f.expect(want)
		f.pass(deleteRetention)
	}
}

func TestTombstoneDoesNotAgeWhileAnOlderValueRemains(t *testing.T) {
	f := newFixture(t)
	f.segment("b=1")
	f.clean()
	f.segment("a b")
	f.Map.Bytes = WideEntry
	f.clean()
	f.expect("0:b=1 1:a 2:b")
	f.pass(deleteRetention)
	f.clean()
	f.expect("1:a 2:b")
}

func TestPartialPassesFinishASegmentWithMoreKeysThanTheMapHolds(t *testing.T) {
	for _, width := range entryWidths {
		f := newFixture(t)
		f.Map.Bytes, f.Map.EntryBytes = 10*int64(width), width
		var first, second, want []string
		for i := range 100 {
			first, second = append(first, fmt.Sprintf("k%d=1", i)), append(second, fmt.Sprintf("k%d=2", i))
			want = append(want, fmt.Sprintf("%d:k%d=2", 100+i, i))
		}
		f.segment(strings.Join(first, " "), strings.Join(second, " "))
		if passes := f.cleanFully(); passes < 20 {
			t.Errorf("a map of 10 entries took in 200 records in %d passes", passes)
		}
		f.expect(strings.Join(want, " "))
	}
}

func TestRebuiltReplicaKnowsSequencesEpochsAndTheEnd(t *testing.T) {
	f := newFixture(t)
	f.write("k=0")
	f.Producer = &record.Producer{ID: 7}
	f.write("k=1")
	f.Producer.BaseSequence = 1
	f.write("k=2 k=3")
	f.Producer, f.epoch = nil, 3
	f.segment("k=4", "k=5", "k")
	f.clean()
	f.pass(deleteRetention)
	f.clean()
	f.expect("")
	f.expectEmptyBatches(0, 2, 4, 6)

	rebuilt := newFixture(t)
	rebuilt.epoch = 3
	for _, b := range f.batches() {
		mustDo(rebuilt.Log.AppendReplicated(b, 3))
	}
	if _, end := rebuilt.Log.EpochEnd(0); end != 4 || rebuilt.Log.EndOffset() != 7 {
		t.Errorf("epoch 0 ends at %d and the log at %d, want 4 and 7", end, rebuilt.Log.EndOffset())
	}
	rebuilt.Producer = &record.Producer{ID: 7, BaseSequence: 1}
	if retry := rebuilt.append(rebuilt.build("k=2", "k=3")); !retry.Duplicate || retry.BaseOffset != 2 {
		t.Errorf("a retry gave %+v", retry)
	}
}

func TestEmptyBatchesGoOnceTheyAreNoLongerNeeded(t *testing.T) {
	f := newFixture(t)
	f.Producer = &record.Producer{ID: 7}
	f.write("first=1")
	f.Producer.BaseSequence++
	f.write("k=1")
	f.Producer = nil
	f.segment("k=2", "=keyless")
	f.clean()
	f.expectEmptyBatches(1, 3)
	f.Producer = &record.Producer{ID: 7, BaseSequence: 2}
	f.segment("k=3")
	f.clean()
	f.expectEmptyBatches()
}

func TestProducersCommittedSequenceSurvivesWhileItsLastBatchMayBeTruncated(t *testing.T) {
	f := newFixture(t)
	f.Producer = &record.Producer{ID: 7}
	for _, text := range []string{"first=1", "k=1", "k=2"} {
		f.write(text)
		f.Producer.BaseSequence++
	}
	producer := f.Producer
	f.Producer = nil
	f.segment("k=3")
	f.Producer = producer
	f.write("uncommitted=1")
	f.clean()
	f.expectEmptyBatches(2)
}

func TestGapsAndHugeBatchesAreCleaned(t *testing.T) {
	f := newFixture(t)
	huge := "huge=" + strings.Repeat("x", 3*chunkBytes)
	f.replicate(0, "a=1 b=1")
	f.replicate(100, "a=2 "+huge)
	f.roll()
	f.replicate(5000, "a=3")
	f.roll()
	f.replicate(9000, "a=4")
	f.limitSegments(1000)
	f.clean()
	f.expect("1:b=1 101:" + huge + " 5000:a=3 9000:a=4")
	if got := f.assess(f.Now); got != (need{}) {
		t.Fatalf("after a full pass the need is %+v", got)
	}
}

func TestBatchesThatStraddleReadsAreCleaned(t *testing.T) {
	f := newFixture(t)
	f.fill(20_000, 10_000, 100, 7)
	want := lastOfEachKey(entriesOf(f.batches()...))
	if report := f.clean(); report.BytesWritten < 3*chunkBytes || !slices.Equal(entriesOf(f.batches()...), want) {
		t.Errorf("the log is not the %d last values; %+v", len(want), report)
	}
}

func TestOverlappedPassesLeaveTheSameBytes(t *testing.T) {
	for _, mapBytes := range []int64{1 << 20, 8 * chunkRecords * WideEntry} { // The smaller fills.
		var logs [2][]byte
		for i := range logs {
			f := newFixture(t)
			f.Map.Bytes, f.Overlap = mapBytes, i == 1
			f.fill(2*relayedChunks*chunkRecords, 20_000, 100, 50)
			if passes := f.cleanFully(); (passes > 1) != (mapBytes < 1<<20) {
				t.Fatalf("a map of %d bytes took %d passes", mapBytes, passes)
			}
			logs[i] = slices.Concat(f.batches()...)
		}
		if !bytes.Equal(logs[0], logs[1]) || len(logs[0]) < relayedWrites*chunkBytes {
			t.Errorf("with a map of %d bytes: logs of %d and %d bytes", mapBytes, len(logs[0]), len(logs[1]))
		}
	}
}

func TestFailedWriteOfAnOverlappedPassLosesNothing(t *testing.T) {
	injected := errors.New("injected")
	for _, records := range []int{10, 30_000} { // Its last write fails, or an early one.
		f := newFixture(t)
		f.fill(records, records, 100, 50)
		before := entriesOf(f.batches()...)
		f.Overlap = true
		f.mem().SetFault(func(op vfs.Op, name string) error {
			if op == vfs.OpWrite && strings.HasSuffix(name, ".cleaned") {
				return injected
			}
			return nil
		})
		if _, err := Clean(f.Candidate, f.Options); !errors.Is(err, injected) {
			t.Fatalf("got %v", err)
		}
		if after := entriesOf(f.copyOn(f.mem().Kill()).batches()...); !slices.Equal(after, before) {
			t.Fatalf("%d records became %d", len(before), len(after))
		}
	}
}

func TestOffsetsFarApartNeverShareASegment(t *testing.T) {
	for _, width := range entryWidths {
		f := newFixture(t)
		f.Map.Bytes, f.Map.EntryBytes = 1<<20, width
		const far = math.MaxInt32 + 1
		f.replicate(0, "a=1 b=1")
		f.replicate(far, "a=2 c=1")
		f.replicate(4*far, "a=3")
		f.roll()
		f.cleanFully()
		f.restart()
		f.expect(fmt.Sprintf("1:b=1 %d:c=1 %d:a=3", far+1, 4*far))
		if got := len(f.Log.SealedSegments()); got != 3 {
			t.Errorf("width %d: %d segments, want 3", width, got)
		}
	}
}

func TestDamageIsReportedAndNeverResealed(t *testing.T) {
	const baseOffset, length, value = 7, 10, -2
	for _, position := range []int64{baseOffset, length, value} {
		f := newFixture(t)
		f.segment("a=1 b=1", "a=2 a=3")
		f.damage(position)
		report, err := Clean(f.Candidate, f.Options)
		if err == nil || errors.Is(err, engine.ErrAborted) || !strings.Contains(err.Error(), "damaged at byte") {
			t.Errorf("byte %d: got %v", position, err)
		}
		if report.BytesWritten != 0 || f.Log.FirstDirtyOffset() != 0 || f.store.Err() != nil {
			t.Errorf("byte %d: %+v, store: %v", position, report, f.store.Err())
		}
	}
}

// atEveryStep interrupts a pass at each of its reads and writes in turn.
func atEveryStep(t *testing.T, interrupt func(*fixture) error, check func(*fixture, error)) {
	for step, reached := 0, true; reached; step++ {
		f := newFixture(t)
		f.segment("a=1", "b=1")
		f.clean()
		f.segment("c=1", "c=2")
		f.segment("a=2", "b=2")
		calls := 0
		f.Pace = func(int) error {
			if calls++; calls == step+1 {
				return interrupt(f)
			}
			return nil
		}
		_, err := Clean(f.Candidate, f.Options)
		if reached, f.Pace = calls > step, nil; reached {
			check(f, err)
		} else if step < 3 {
			t.Fatalf("the pass had only %d steps", step)
		}
	}
}

func TestTruncationAbortsAPassAndLowersTheFirstDirtyOffset(t *testing.T) {
	atEveryStep(t, func(f *fixture) error { return f.Log.Truncate(1) }, func(f *fixture, err error) {
		f.restart()
		if !errors.Is(err, engine.ErrAborted) || f.Log.FirstDirtyOffset() != 1 {
			t.Fatalf("got %v, first dirty offset %d", err, f.Log.FirstDirtyOffset())
		}
		f.expect("0:a=1")
		f.segment("a=3")
		f.clean()
		f.expect("1:a=3")
	})
}

func TestPassGoesOnWhenRetentionTakesItsOldestSegments(t *testing.T) {
	for start, want := range map[int64]string{2: "3:c=2 4:a=2 5:b=2", 4: "4:a=2 5:b=2", 6: ""} {
		atEveryStep(t, func(f *fixture) error { return f.Log.AdvanceStart(start) }, func(f *fixture, err error) {
			if f.restart(); err != nil || f.Log.FirstDirtyOffset() != 6 {
				t.Fatalf("from %d: got %v, first dirty offset %d", start, err, f.Log.FirstDirtyOffset())
			}
			f.expect(want)
		})
	}
}

func TestPassNeverTouchesARecreatedTopic(t *testing.T) {
	recreate := func(f *fixture) error {
		mustDo(f.store.Delete(f.id))
		f.topicID[0]++
		f.Log = must(f.store.Open(f.id, f.topicID, f.config))
		f.segment("new=1", "new=2")
		return nil
	}
	atEveryStep(t, recreate, func(f *fixture, err error) {
		f.restart()
		if !errors.Is(err, engine.ErrAborted) || f.Log.FirstDirtyOffset() != 0 {
			t.Fatalf("got %v, first dirty offset %d", err, f.Log.FirstDirtyOffset())
		}
		f.expect("0:new=1 1:new=2")
	})
}

func TestCancelledPassLeavesNoFileBehind(t *testing.T) {
	cancelled := errors.New("cancelled")
	atEveryStep(t, func(*fixture) error { return cancelled }, func(f *fixture, err error) {
		names := strings.Join(must(f.mem().List("data/t-0")), " ")
		f.expect("0:a=1 1:b=1 2:c=1 3:c=2 4:a=2 5:b=2")
		mustDo(f.store.Close(1))
		if !errors.Is(err, cancelled) || strings.Contains(names, ".cleaned") || f.mem().OpenFiles() != 0 {
			t.Fatalf("got %v, with %d files open and %s", err, f.mem().OpenFiles(), names)
		}
	})
}

func TestReaderKeepsItsBytesAcrossASwap(t *testing.T) {
	f := newFixture(t)
	f.segment("a=1", "a=2")
	span := must(f.Log.Read(0, math.MaxInt64, math.MaxInt32, true))
	defer span.Release()
	before, after := make([]byte, span.Len()), make([]byte, span.Len())
	must(span.ReadAt(before, 0))
	f.clean()
	f.expect("1:a=2")
	if must(span.ReadAt(after, 0)); !bytes.Equal(before, after) {
		t.Fatalf("got %x, want %x", after, before)
	}
}

func TestEveryByteIsPaced(t *testing.T) {
	f := newFixture(t)
	f.segment("a=1", "a=2")
	var paced int64
	f.Pace = func(bytes int) error { paced += int64(bytes); return nil }
	if report := f.clean(); paced != report.BytesRead+report.BytesWritten || report.BytesWritten != f.Log.Size() {
		t.Fatalf("paced %d bytes of %+v, and the log has %d", paced, report, f.Log.Size())
	}
}

func TestUnusableMapIsRefusedWithItsCause(t *testing.T) {
	for cause, config := range map[string]MapConfig{
		"not 20":      {Bytes: 1000, EntryBytes: 20, LoadFactor: 0.9},
		"load factor": {Bytes: 1000, EntryBytes: WideEntry},
		"23 bytes":    {Bytes: 23, EntryBytes: WideEntry, LoadFactor: 0.9},
	} {
		f := newFixture(t)
		f.segment("a=1")
		f.Map = config
		if _, err := Clean(f.Candidate, f.Options); !errors.Is(err, errOffsetMap) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestAMarkerSupersedesNoRecordWithItsKey(t *testing.T) {
	f := newFixture(t)
	marker := record.LeaderChange(f.Now.UnixMilli(), 1)
	f.segment(entriesOf(marker)[0].key() + "=kept")
	mustDo(f.append(marker).Err)
	f.segment("a=1")
	if report := f.clean(); report.RecordsRemoved != 0 || report.To != 3 {
		t.Errorf("%+v", report)
	}
}
