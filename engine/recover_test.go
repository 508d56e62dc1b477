package engine

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// setAside returns the bytes of the .damaged files, in order.
func (r *rig) setAside() (all []byte) {
	for _, name := range r.names() {
		if base, suffix, _ := parseSegmentName(name); strings.HasSuffix(suffix, damagedSuffix) {
			all = append(all, r.file(base, suffix)...)
		}
	}
	return all
}

func (r *rig) logBytes() (all []byte) {
	for _, base := range r.bases() {
		all = append(all, r.file(base, logSuffix)...)
	}
	return all
}

// recordReads returns the names of the .log files that a new process reads.
func (r *rig) recordReads(mem *vfs.Mem) (names []string) {
	statted := map[string]bool{} // The first read of a name is its Stat.
	mem.SetFault(func(op vfs.Op, name string) error {
		if op == vfs.OpRead && strings.HasSuffix(name, logSuffix) {
			if statted[name] {
				names = append(names, name)
			}
			statted[name] = true
		}
		return nil
	})
	r.on(mem)
	return slices.Compact(names)
}

func TestRecoveryReadsOnlyAboveTheRecoveryPoint(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 12)
	check(t, r.Maintain())
	r.fill(0, 5)
	wantSlice(t, "after a kill", r.recordReads(r.mem.Kill()), r.folder.segmentPath(10, logSuffix), r.folder.segmentPath(15, logSuffix))
	check(t, r.store.Close(1))
	wantSlice(t, "after a clean stop", r.recordReads(r.mem))
}

func TestTornTailIsCutQuietly(t *testing.T) {
	for kept := range 100 {
		r := newRig(t, smallConfig())
		r.fill(0, 8)
		r.edit(5, logSuffix, func(data []byte) []byte { return data[:200+kept] })
		r = r.on(r.mem.Kill())
		check(t, r.Damage())
		wantEqual(t, "bytes set aside", len(r.setAside()), 0)
		r.fill(0, 3)
		r.wantEveryOffset(10)
	}
}

func TestMissingOrDamagedSideFilesAreRebuilt(t *testing.T) {
	for name, change := range map[string]func([]byte) []byte{
		"missing": nil,
		"empty":   func([]byte) []byte { return nil },
		"short":   func(data []byte) []byte { return data[:len(data)/2] },
		"flipped": flip(7),
		"zeros":   func(data []byte) []byte { return append(data, make([]byte, 24)...) },
	} {
		for _, suffix := range []string{indexSuffix, timeIndexSuffix, summarySuffix} {
			t.Run(name+suffix, func(t *testing.T) {
				r := newRig(t, smallConfig())
				r.fill(0, 15)
				r.restart(func() {
					for _, base := range []int64{5, 10} {
						if change == nil {
							check(t, r.folder.removeSegment(base, suffix))
						} else {
							r.edit(base, suffix, change)
						}
					}
				})
				check(t, r.Damage())
				r.wantEveryOffset(15)
				r.restart()
				wantSlice(t, "offset index", r.file(5, indexSuffix), r.file(0, indexSuffix)...)
				check(t, dump(r.fs, io.Discard, testDir, false))
			})
		}
	}
}

func TestDamageInTheMiddleIsReportedAndSetAside(t *testing.T) {
	for name, test := range map[string]struct {
		base   int64
		change func([]byte) []byte
		end    int64
	}{
		"record":          {5, flip(280), 7},
		"first record":    {5, flip(80), 5},
		"length":          {15, flip(109), 16},
		"batches missing": {5, func(data []byte) []byte { return data[:300] }, 8},
		"active segment":  {15, flip(180), 16},
		"segment missing": {5, nil, 5},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallConfig())
			r.fill(0, 19)
			var before []byte
			r.restart(func() {
				if test.change == nil {
					check(t, r.folder.removeSegment(test.base, logSuffix))
				} else {
					r.edit(test.base, logSuffix, test.change)
				}
				before = r.logBytes()
			})
			if !isDamage(r.Damage()) {
				t.Fatalf("reported %v", r.Damage())
			}
			r.wantEveryOffset(test.end)
			wantSlice(t, "bytes kept and set aside", slices.Concat(r.logBytes(), r.setAside()), before...)
			r.fill(0, 10)
			r.restart()
			check(t, r.Damage())
			r.wantEveryOffset(test.end + 10)
		})
	}
}

func TestDamagedLengthIsNotMistakenForATornTail(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 4)
	r.edit(0, logSuffix, flip(109))
	r = r.on(r.mem.Kill())
	wantError(t, r.Damage(), record.ErrPartial)
	wantEqual(t, "bytes set aside", len(r.setAside()), 300)
}

func TestLostTailLeavesNoHoleBeforeALaterSegment(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 12)
	r.edit(0, logSuffix, func(data []byte) []byte { return data[:300] })
	r.on(r.mem.Kill()).wantEveryOffset(3)
}

func TestOldestSegmentsMayBeDeletedByHand(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 12)
	r.restart(func() { check(t, r.folder.removeSegment(0, logSuffix, indexSuffix, timeIndexSuffix, summarySuffix)) })
	check(t, r.Damage())
	wantSlice(t, "log", r.offsets(), 5, 6, 7, 8, 9, 10, 11)
}

func TestFullDiskDuringStartupLeavesNoCleanMarker(t *testing.T) {
	r := newRig(t, smallConfig())
	r.fill(0, 12)
	check(t, r.store.Close(7))
	check(t, r.folder.removeSegment(5, indexSuffix))
	store, err := OpenStore(testDir, r.options(r.mem))
	check(t, err)
	wantEqual(t, "clean epoch", store.CleanEpoch(), 7)
	failOnce(r.mem, vfs.OpWrite, syscall.ENOSPC)
	_, err = store.Open(testID, testTopic, r.cfg)
	wantError(t, err, syscall.ENOSPC)
	crashed := r.mem.Crash(1)
	check(t, store.Close(8))

	for _, mem := range []*vfs.Mem{crashed, r.mem} {
		next := r.on(mem)
		wantEqual(t, "clean epoch", next.store.CleanEpoch(), -1)
		next.wantEveryOffset(12)
	}
}

// FuzzSegmentRecovery replaces a segment's files with arbitrary bytes. Whatever
// they are, the log must open, hold only sound batches, take appends and stay as
// it is across a restart.
func FuzzSegmentRecovery(f *testing.F) {
	sample := newRig(f, smallConfig())
	sample.fill(0, 12)
	sample.restart()
	data, index, times := sample.file(5, logSuffix), sample.file(5, indexSuffix), sample.file(5, timeIndexSuffix)
	for flags := range uint8(8) {
		f.Add(data, index, times, flags)
		f.Add(data[:250], index[:5], []byte{}, flags)
		f.Add(slices.Concat(data[:200], make([]byte, 100), data[300:]), times, index, flags)
		f.Add([]byte(stamped(sequenced(1, 0, 0, 3), 1<<40, 3)), index, times, flags)
	}
	f.Fuzz(func(t *testing.T, data, index, times []byte, flags uint8) {
		closed, last, reseal := flags&1 != 0, flags&2 != 0, flags&4 != 0
		r := newRig(t, smallConfig())
		r.fill(0, 10)
		if !last {
			r.fill(0, 2)
		}
		if closed {
			check(t, r.store.Close(0))
		}
		if data = bytes.Clone(data); reseal {
			for _, b := range split(data) {
				b.Reseal()
			}
		}
		for suffix, contents := range map[string][]byte{logSuffix: data, indexSuffix: index, timeIndexSuffix: times} {
			r.edit(5, suffix, func([]byte) []byte { return contents })
		}
		_ = dump(r.fs, io.Discard, testDir, true) // It may complain, but must return.

		r = r.on(r.mem.Kill())
		recovered, next := readAll(t, r.Log), int64(0)
		for _, b := range recovered {
			if b.Verify() != nil || !rises(b, next) || b.LastOffset() >= r.EndOffset() {
				t.Fatalf("recovered offsets %v, ending at %d", r.offsets(), r.EndOffset())
			}
			next = b.LastOffset() + 1
		}
		if len(recovered) < 5 {
			t.Fatalf("lost the sound segment: %v", r.offsets())
		}
		if _, _, err := r.MaxTimestamp(); err != nil && !isDamage(err) {
			t.Fatal(err)
		}
		appended := plain(1)
		check(t, errors.Join(r.put(0, appended).Err, r.Sync()))
		if !sameBatches(readAll(t, r.on(r.mem.Crash(1)).Log), append(recovered, appended)) {
			t.Fatal("a second recovery gave another log")
		}
	})
}
