package engine

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

const (
	testDir   = "/data"
	testStart = 1_700_000_000_000 // the test clock's first reading
	noLimit   = math.MaxInt64
)

var (
	testID    = PartitionID{"orders", 0}
	testTopic = [16]byte{1}
)

// smallConfig rolls after five batches of 100 bytes, and indexes every other one.
func smallConfig() Config {
	cfg := DefaultConfig()
	cfg.SegmentBytes, cfg.IndexIntervalBytes = 500, 150
	return cfg
}

// A rig is a store with one open log.
type rig struct {
	*Log
	t     testing.TB
	fs    vfs.FS
	mem   *vfs.Mem // fs, if it is the fake
	dir   string
	cfg   Config
	clock *atomic.Int64
}

func newRig(t testing.TB, cfg Config) *rig {
	t.Helper()
	return (&rig{t: t, dir: testDir, cfg: cfg, clock: new(atomic.Int64)}).on(vfs.NewMem())
}

func newDiskRig(t testing.TB, cfg Config) *rig {
	t.Helper()
	r := (&rig{t: t, dir: t.TempDir(), cfg: cfg, clock: new(atomic.Int64)}).on(vfs.OS)
	t.Cleanup(func() { check(t, r.store.Close(0)) })
	return r
}

func (r *rig) options(fsys vfs.FS) StoreOptions {
	now := func() time.Time { return time.UnixMilli(testStart + r.clock.Load()) }
	return StoreOptions{FS: fsys, Now: now, Logger: slog.New(slog.DiscardHandler)}
}

// on starts a new process on a file system.
func (r *rig) on(fsys vfs.FS) *rig {
	r.t.Helper()
	next := *r
	next.fs = fsys
	next.mem, _ = fsys.(*vfs.Mem)
	store, err := OpenStore(r.dir, r.options(fsys))
	check(r.t, err)
	next.Log, err = store.Open(testID, testTopic, r.cfg)
	check(r.t, err)
	return &next
}

// restart closes the store, lets the test tamper with the files and opens it again.
func (r *rig) restart(tamper ...func()) {
	r.t.Helper()
	check(r.t, r.store.Close(7))
	for _, change := range tamper {
		change()
	}
	*r = *r.on(r.fs)
}

func (r *rig) advance(d time.Duration) { r.clock.Add(d.Milliseconds()) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func wantMessage(t testing.TB, got error, part string) {
	t.Helper()
	if got == nil || !strings.Contains(got.Error(), part) {
		t.Fatalf("got error %v, want one that says %q", got, part)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantSlice[T comparable](t testing.TB, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// plain returns a batch of 100 bytes.
func plain(timestamp int64) record.Batch {
	return record.Single(timestamp, nil, bytes.Repeat([]byte{'v'}, 32))
}

func sequenced(id int64, epoch int16, sequence int32, records int) record.Batch {
	b := record.Builder{Producer: &record.Producer{ID: id, Epoch: epoch, BaseSequence: sequence}}
	for range records {
		b.Add(testStart, nil, bytes.Repeat([]byte{'v'}, 32))
	}
	return b.Build(nil)
}

func stamped(b record.Batch, offset int64, epoch int32) record.Batch {
	b.Stamp(offset, epoch)
	return b
}

func (r *rig) put(epoch int32, b record.Batch) Appended {
	var result [1]Appended
	r.Append(epoch, []record.Batch{b}, result[:])
	return result[0]
}

// fill appends plain batches whose timestamps rise with their offsets.
func (r *rig) fill(epoch int32, n int) {
	r.t.Helper()
	for range n {
		check(r.t, r.put(epoch, plain(testStart+r.EndOffset())).Err)
	}
}

func spanBytes(t testing.TB, span Span) []byte {
	t.Helper()
	data := make([]byte, span.Len())
	_, err := span.ReadAt(data, 0)
	check(t, err)
	return data
}

// split returns the whole batches in data.
func split(data []byte) (batches []record.Batch) {
	for {
		b, rest, err := record.Next(data)
		if err != nil {
			return batches
		}
		batches, data = append(batches, b), rest
	}
}

func readAll(t testing.TB, l *Log) (all []record.Batch) {
	t.Helper()
	for offset := l.StartOffset(); ; offset = all[len(all)-1].LastOffset() + 1 {
		span, err := l.Read(offset, noLimit, math.MaxInt32, true)
		check(t, err)
		if span.Len() == 0 {
			return all
		}
		all = append(all, split(spanBytes(t, span))...)
		span.Release()
	}
}

func (r *rig) offsets() (offsets []int64) {
	for _, b := range readAll(r.t, r.Log) {
		offsets = append(offsets, b.BaseOffset())
	}
	return offsets
}

func (r *rig) names() []string {
	names, err := r.fs.List(r.folder.dir)
	check(r.t, err)
	return names
}

func (r *rig) bases() []int64 { return basesWith(r.names(), logSuffix) }

func (r *rig) file(base int64, suffix string) []byte {
	r.t.Helper()
	data, err := vfs.ReadFile(r.fs, r.folder.segmentPath(base, suffix))
	check(r.t, err)
	return data
}

// edit changes a file in place, as damage would.
func (r *rig) edit(base int64, suffix string, change func([]byte) []byte) {
	r.t.Helper()
	data := change(r.file(base, suffix))
	check(r.t, r.folder.withFile(r.folder.segmentPath(base, suffix), vfs.ReadWrite, func(f vfs.File) error {
		return errors.Join(f.WriteAt([][]byte{data}, 0), f.Truncate(int64(len(data))))
	}))
}

func flip(position int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[position] ^= 0x40
		return data
	}
}

// trace returns the operations that run causes on names with a suffix.
func (r *rig) trace(suffix string, run func()) (ops []vfs.Op) {
	r.mem.SetFault(func(op vfs.Op, name string) error {
		if strings.HasSuffix(name, suffix) {
			ops = append(ops, op)
		}
		return nil
	})
	defer r.mem.SetFault(nil)
	run()
	return ops
}

// failOnce makes the next operation of a kind fail.
func failOnce(mem *vfs.Mem, failing vfs.Op, err error) {
	mem.SetFault(func(op vfs.Op, _ string) error {
		if op != failing {
			return nil
		}
		mem.SetFault(nil)
		return err
	})
}

// compact replaces a run of a pass's segments with the batches that keep accepts.
func compact(p *Pass, run []Segment, keep func(record.Batch) bool) error {
	w, err := p.Rewrite(run)
	if err != nil {
		return err
	}
	defer w.Abort()
	for _, s := range run {
		span, err := p.Read(s, s.Base)
		if err != nil {
			return err
		}
		data := make([]byte, span.Len())
		_, err = span.ReadAt(data, 0)
		span.Release()
		if err != nil {
			return err
		}
		kept := slices.DeleteFunc(split(data), func(b record.Batch) bool { return !keep(b) })
		if _, err := w.Write(slices.Concat(kept...)); err != nil {
			return err
		}
	}
	return w.Commit()
}

func (r *rig) beginPass() *Pass {
	r.t.Helper()
	p, err := r.BeginPass()
	check(r.t, err)
	return p
}

func even(b record.Batch) bool { return b.BaseOffset()%2 == 0 }
