package engine

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

var modelSeeds = flag.Uint64("seeds", 25, "seeds for each randomised test")

// A model is a log as a plain list.
type model struct {
	batches            []record.Batch // those below start included
	start, synced, end int64
}

func (m model) between(from, limit int64) []record.Batch {
	return slices.DeleteFunc(slices.Clone(m.batches), func(b record.Batch) bool {
		return b.LastOffset() < from || b.LastOffset() >= limit
	})
}

func (m model) history() (h history) {
	for _, b := range m.batches {
		h.observe(b, 0)
	}
	return h
}

func sameBatches(a, b []record.Batch) bool {
	return slices.EqualFunc(a, b, func(a, b record.Batch) bool { return bytes.Equal(a, b) })
}

// A trial does random things to a log and its model.
type trial struct {
	*rig
	model  model
	random *rand.Rand
	epoch  int32
}

func eachTrial(t *testing.T, run func(*trial)) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			cfg := DefaultConfig()
			cfg.SegmentBytes = 300 + random.Int64N(1500)
			cfg.IndexIntervalBytes = random.IntN(300)
			cfg.IndexBytes = []int{4, 48, 1 << 20, 1 << 20}[random.IntN(4)]
			cfg.RetentionBytes = 1500
			cfg.ProducerExpiry = 1000 * time.Hour
			run(&trial{rig: newRig(t, cfg), random: random})
		})
	}
}

func (tr *trial) step() (name string) {
	steps := []struct {
		name   string
		weight int
		run    func()
	}{
		{"append", 10, tr.append}, {"replicate", 4, tr.replicate}, {"sync", 2, tr.sync},
		{"maintain", 2, tr.maintain}, {"truncate", 3, tr.truncate}, {"reset", 1, tr.reset},
		{"advance", 1, tr.advanceStart}, {"retain", 1, tr.retain}, {"swap", 2, tr.swap},
		{"checkpoint", 1, tr.checkpoint}, {"restart", 1, tr.closeAndOpen},
	}
	for {
		if step := steps[tr.random.IntN(len(steps))]; tr.random.IntN(10) < step.weight {
			step.run()
			return step.name
		}
	}
}

func (tr *trial) within(from, to int64) int64 {
	if batches := tr.model.between(from, to); len(batches) > 0 && tr.random.IntN(4) > 0 {
		return max(from, batches[tr.random.IntN(len(batches))].LastOffset()-tr.random.Int64N(2))
	}
	return from + tr.random.Int64N(to-from+1)
}

func (tr *trial) newBatch() record.Batch {
	var b record.Builder
	if id := tr.random.Int64N(4); id > 0 {
		b.Producer = &record.Producer{ID: id}
		if p, known := tr.model.history().producers[id]; known {
			b.Producer.BaseSequence = p.latest().LastSequence + 1
		}
	}
	for range 1 + tr.random.IntN(3) {
		timestamp := testStart + int64(len(tr.model.batches)) + tr.random.Int64N(8)
		b.Add(timestamp, nil, fmt.Appendf(nil, "%x", tr.random.Uint64()))
	}
	return b.Build(nil)
}

// extend adds batches to the model, each after the gap that gap returns.
func (tr *trial) extend(gap func() int64) []record.Batch {
	tr.epoch += tr.random.Int32N(4) / 3
	batches := make([]record.Batch, 1+tr.random.IntN(6))
	for i := range batches {
		batches[i] = stamped(tr.newBatch(), tr.model.end+gap(), tr.epoch)
		tr.model.batches = append(slices.Clip(tr.model.batches), slices.Clone(batches[i]))
		tr.model.end = batches[i].LastOffset() + 1
	}
	return batches
}

func (tr *trial) append() {
	batches := tr.extend(func() int64 { return 0 })
	for _, b := range batches {
		b.Stamp(0, -1)
	}
	results := make([]Appended, len(batches))
	tr.Append(tr.epoch, batches, results)
	for i, b := range batches {
		wantEqual(tr.t, "outcome", results[i], Appended{BaseOffset: b.BaseOffset(), EndOffset: b.LastOffset() + 1})
	}
}

func (tr *trial) replicate() {
	gaps := []int64{0, 0, 0, 0, 0, 0, 1, 1, 5, 5, 1 << 30, 1 << 32}
	batches := tr.extend(func() int64 { return gaps[tr.random.IntN(len(gaps))] })
	check(tr.t, tr.AppendReplicated(slices.Concat(batches...), tr.epoch))
}

func (tr *trial) sync() {
	check(tr.t, tr.Sync())
	tr.model.synced = tr.model.end
}

func (tr *trial) maintain() {
	tr.advance(sweepInterval)
	check(tr.t, tr.Maintain())
}

func (tr *trial) truncate() {
	m := &tr.model
	offset := tr.within(m.start, m.end)
	check(tr.t, tr.Truncate(offset))
	if cut := m.between(offset, noLimit); len(cut) > 0 {
		offset = min(offset, cut[0].BaseOffset())
	}
	if kept := m.between(m.start, offset); len(kept) > 0 {
		offset = kept[len(kept)-1].LastOffset() + 1
	} else {
		offset = min(offset, m.start)
	}
	m.batches, m.end, m.synced = m.between(0, offset), offset, min(m.synced, offset)
	if offset < m.start {
		*m = model{start: offset, synced: offset, end: offset}
	}
	tr.epoch++
}

func (tr *trial) reset() {
	start := tr.within(0, tr.model.end+20)
	check(tr.t, tr.Reset(start))
	tr.model = model{start: start, synced: start, end: start}
}

func (tr *trial) advanceStart() {
	tr.model.start = tr.within(tr.model.start, tr.model.end)
	tr.SetHighWatermark(tr.model.start)
	check(tr.t, tr.AdvanceStart(noLimit))
}

func (tr *trial) retain() {
	committed := tr.within(tr.model.start, tr.model.end)
	tr.SetHighWatermark(committed)
	check(tr.t, tr.ApplyRetention())
	if start := tr.StartOffset(); start < tr.model.start || start > committed {
		tr.t.Fatalf("retention moved the start from %d to %d, with %d committed", tr.model.start, start, committed)
	}
	tr.model.start = tr.StartOffset()
}

// swap compacts a run, sparing the batches that a cleaner would keep headers of.
func (tr *trial) swap() {
	p := tr.beginPass()
	if len(p.Segments) == 0 {
		return
	}
	run := p.Segments[tr.random.IntN(len(p.Segments)):]
	run = run[:1+tr.random.IntN(len(run))]
	if run[len(run)-1].End-run[0].Base > maxOffsetSpan {
		return
	}
	epochs := tr.model.history().epochs
	check(tr.t, compact(p, run, func(b record.Batch) bool {
		keep := b.ProducerID() >= 0 || slices.Contains(epochs, epochStart{b.LeaderEpoch(), b.BaseOffset()})
		if !keep {
			tr.model.batches = slices.Concat(tr.model.between(0, b.LastOffset()), tr.model.between(b.LastOffset()+1, noLimit))
		}
		return keep
	}))
	check(tr.t, p.Finish(run[len(run)-1].End))
}

func (tr *trial) checkpoint() {
	tr.SetHighWatermark(tr.model.end)
	check(tr.t, tr.store.Checkpoint())
}

func (tr *trial) closeAndOpen() {
	tr.restart()
	tr.model.synced = tr.model.end
}

// verify compares everything that a log can be asked with its model.
func (tr *trial) verify() {
	t, m := tr.t, tr.model
	t.Helper()
	wantEqual(t, "start", tr.StartOffset(), m.start)
	wantEqual(t, "end", tr.EndOffset(), m.end)
	if hw := tr.HighWatermark(); hw < m.start || hw > m.end || tr.FirstDirtyOffset() > m.end {
		t.Fatalf("high watermark %d or dirty offset %d is outside [%d, %d]", hw, tr.FirstDirtyOffset(), m.start, m.end)
	}
	visible := m.between(m.start, noLimit)
	if !sameBatches(readAll(t, tr.Log), visible) {
		t.Fatalf("the log holds %v, and its model %d batches", tr.offsets(), len(visible))
	}
	for _, b := range visible {
		wantEqual(t, "epoch", tr.EpochAt(b.LastOffset()), b.LeaderEpoch())
	}
	same := func(a, b producer) bool { return a.Count == b.Count && a.Batches == b.Batches }
	if want := m.history().producers; !maps.EqualFunc(tr.writer.producers, want, same) {
		t.Fatalf("producers are %v, want %v", tr.writer.producers, want)
	}
	tr.verifyRead()
	tr.verifyTimes(visible)
}

func (tr *trial) verifyRead() {
	t, m := tr.t, tr.model
	offset, maxBytes, atLeastOne := tr.within(m.start, m.end), tr.random.IntN(600), tr.random.IntN(2) == 0
	limit := tr.within(offset, m.end+1)
	span, err := tr.Read(offset, limit, maxBytes, atLeastOne)
	check(t, err)
	defer span.Release()
	got, want := spanBytes(t, span), m.between(offset, limit)
	all := slices.Concat(want...)
	if !bytes.HasPrefix(all, got) || len(got) < len(all) && !span.Short() {
		t.Fatalf("Read(%d, %d, %d) gave wrong bytes, or too few without saying so", offset, limit, maxBytes)
	}
	switch {
	case len(want) == 0:
	case len(want[0]) > maxBytes && atLeastOne:
		wantEqual(t, "bytes of an oversized batch", len(got), len(want[0]))
	case len(want[0]) > maxBytes:
		wantEqual(t, "bytes when none fit", len(got), 0)
	case len(got) < len(want[0]) || len(got) > maxBytes:
		t.Fatalf("Read(%d, %d, %d) gave %d bytes", offset, limit, maxBytes, len(got))
	}
}

func (tr *trial) verifyTimes(visible []record.Batch) {
	target := testStart + tr.random.Int64N(int64(len(tr.model.batches)+10))
	var wantFirst, wantLargest TimedOffset
	for _, b := range visible {
		for r, err := range b.Records(maxDecodedBytes) {
			check(tr.t, err)
			found := TimedOffset{r.Offset, r.Timestamp, b.LeaderEpoch()}
			if r.Offset >= tr.model.start && r.Timestamp >= target && wantFirst.Timestamp == 0 {
				wantFirst = found
			}
			if r.Offset >= tr.model.start && r.Timestamp > wantLargest.Timestamp {
				wantLargest = found
			}
		}
	}
	first, _, err := tr.OffsetForTime(target)
	check(tr.t, err)
	wantEqual(tr.t, "offset for time", first, wantFirst)
	largest, _, err := tr.MaxTimestamp()
	check(tr.t, err)
	wantEqual(tr.t, "largest timestamp", largest, wantLargest)
}

func TestLogAnswersLikeAPlainList(t *testing.T) {
	eachTrial(t, func(tr *trial) {
		for range 100 {
			tr.step()
			tr.verify()
		}
		check(tr.t, tr.store.Close(0))
		wantEqual(tr.t, "files left open", tr.mem.OpenFiles(), 0)
		check(tr.t, dump(tr.fs, io.Discard, testDir, true))
	})
}

// A wreck is the file system after a process or its machine died.
type wreck struct {
	fs        *vfs.Mem
	powerLoss bool
	before    string // the file operation that never happened
}

// wreckEverywhere kills the process, and cuts the power, before every file
// operation that changes something during run.
func (tr *trial) wreckEverywhere(mem *vfs.Mem, run func()) (wrecks []wreck) {
	mem.SetFault(func(op vfs.Op, name string) error {
		if op != vfs.OpRead && op != vfs.OpOpen {
			before := fmt.Sprint(op, " ", name)
			wrecks = append(wrecks, wreck{mem.Kill(), false, before}, wreck{mem.Crash(tr.random.Uint64()), true, before})
		}
		return nil
	})
	defer mem.SetFault(nil)
	run()
	return wrecks
}

// survive recovers a wreck. The log must be a prefix of one of the models, and
// hold every batch that both had promised.
func (tr *trial) survive(w wreck, step string, before, after model) *trial {
	next := &trial{rig: tr.on(w.fs), random: tr.random, epoch: tr.epoch + 1}
	start, end, batches := next.StartOffset(), next.EndOffset(), readAll(tr.t, next.Log)
	synced, promised := min(before.synced, after.synced), min(before.end, after.end)
	if w.powerLoss {
		promised = synced
	}
	lost := after.between(end, promised)
	for _, m := range []model{before, after} {
		if start != m.start || len(lost) > 0 || end > m.end || !sameBatches(batches, m.between(start, end)) {
			continue
		}
		next.model = model{m.between(0, end), start, min(end, synced), end}
		if start == end {
			// The producers of a deleted log may or may not have been saved.
			check(tr.t, next.Reset(end))
			next.model.batches = nil
		}
		next.verify()
		return next
	}
	tr.t.Fatalf("%s, power loss %t before %s: recovered [%d, %d) with %v; was [%d, %d) synced to %d, became [%d, %d)",
		step, w.powerLoss, w.before, start, end, next.offsets(), before.start, before.end, before.synced, after.start, after.end)
	return nil
}

func TestCrashAtEveryFileOperationLeavesAPrefixWithAllThatWasSynced(t *testing.T) {
	eachTrial(t, func(tr *trial) {
		for range 25 {
			before, step := tr.model, ""
			wrecks := tr.wreckEverywhere(tr.mem, func() { step = tr.step() })
			successors := []*trial{tr.survive(wreck{tr.mem.Crash(tr.random.Uint64()), true, "nothing"}, step, tr.model, tr.model)}
			for _, w := range wrecks {
				successors = append(successors, tr.survive(w, step, before, tr.model))
			}
			if tr.random.IntN(4) == 0 {
				tr = successors[tr.random.IntN(len(successors))]
			}
		}
	})
}

func TestCrashDuringRecoveryChangesNothing(t *testing.T) {
	eachTrial(t, func(tr *trial) {
		for range 15 {
			before, step := tr.model, ""
			wrecks := tr.wreckEverywhere(tr.mem, func() { step = tr.step() })
			if len(wrecks) == 0 {
				continue
			}
			w := wrecks[tr.random.IntN(len(wrecks))]
			for _, again := range tr.wreckEverywhere(w.fs, func() { tr.on(w.fs) }) {
				again.powerLoss = again.powerLoss || w.powerLoss
				tr.survive(again, "recovery from "+step+" before "+w.before, before, tr.model)
			}
		}
	})
}
