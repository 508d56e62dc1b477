package cleaner

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

const deleteRetention = time.Hour

var (
	codecs  = []record.Codec{record.None, record.Gzip, record.Snappy, record.LZ4, record.Zstd}
	discard = slog.New(slog.DiscardHandler)
)

func must[T any](v T, err error) T {
	mustDo(err)
	return v
}

func mustDo(err error) {
	if err != nil {
		panic(err)
	}
}

// fixture is one log in a store of its own, with the candidate and options that clean it.
type fixture struct {
	Candidate
	Options
	record.Builder

	t       testing.TB
	fs      vfs.FS
	dir     string
	store   *engine.Store
	config  engine.Config
	id      engine.PartitionID
	topicID [16]byte
	epoch   int32
}

func newFixture(t testing.TB) *fixture { return newFixtureOn(t, vfs.NewMem(), "data") }

func newFixtureOn(t testing.TB, fs vfs.FS, dir string) *fixture {
	f := &fixture{t: t, fs: fs, dir: dir, config: engine.DefaultConfig(), topicID: [16]byte{1}}
	f.id, f.TombstoneFloor = engine.PartitionID{Topic: "t"}, math.MaxInt64
	f.Policy = Policy{MinDirtyRatio: 0.5, DeleteRetention: deleteRetention}
	f.Options = Options{Now: time.UnixMilli(1_700_000_000_000), Map: MapConfig{Bytes: 128 << 20, EntryBytes: WideEntry, LoadFactor: 0.9}}
	f.open()
	t.Cleanup(func() { _ = f.store.Close(1) }) // Some tests have closed it, or broken it.
	return f
}

func (f *fixture) open() {
	f.store = must(engine.OpenStore(f.dir, engine.StoreOptions{FS: f.fs, NodeID: 1, Now: func() time.Time { return f.Now }, Logger: discard}))
	f.Log = must(f.store.Open(f.id, f.topicID, f.config))
}

func (f *fixture) restart() {
	mustDo(f.store.Close(1))
	f.open()
}

// copyOn opens the fixture's log on another file system, such as one that crashed.
func (f *fixture) copyOn(fs vfs.FS) *fixture {
	other := *f
	other.fs, other.Builder = fs, record.Builder{}
	other.open()
	return &other
}

func (f *fixture) mem() *vfs.Mem { return f.fs.(*vfs.Mem) }

func (f *fixture) pass(d time.Duration) { f.Now = f.Now.Add(d) }

// build makes a batch of "key=value", "key" for a tombstone, and "=value" for no key.
func (f *fixture) build(records ...string) record.Batch {
	for _, text := range records {
		var key, value []byte
		before, after, hasValue := strings.Cut(text, "=")
		if before != "" {
			key = []byte(before)
		}
		if hasValue {
			value = []byte(after)
		}
		f.Add(f.Now.UnixMilli(), key, value)
	}
	return f.Build(nil)
}

func (f *fixture) append(b record.Batch) engine.Appended {
	var results [1]engine.Appended
	f.Log.Append(f.epoch, []record.Batch{b}, results[:])
	return results[0]
}

// write appends a batch for each argument, of records separated by spaces, and leaves them uncommitted.
func (f *fixture) write(batches ...string) {
	for _, text := range batches {
		mustDo(f.append(f.build(strings.Fields(text)...)).Err)
	}
}

// segment writes batches, commits them and seals the segment.
func (f *fixture) segment(batches ...string) {
	f.write(batches...)
	f.commit()
	f.roll()
}

// replicate appends a committed batch at an offset, which may leave a gap.
func (f *fixture) replicate(offset int64, text string) {
	b := f.build(strings.Fields(text)...)
	b.Stamp(offset, f.epoch)
	mustDo(f.Log.AppendReplicated(b, f.epoch))
	f.commit()
}

func (f *fixture) limitSegments(bytes int64) {
	f.config.SegmentBytes = bytes
	f.Log.SetConfig(f.config)
}

func (f *fixture) commit() { f.Log.SetHighWatermark(f.Log.EndOffset()) }
func (f *fixture) roll()   { mustDo(f.Log.RollIfOlder(0)) }

func (f *fixture) clean() Report {
	f.t.Helper()
	report, err := Clean(f.Candidate, f.Options)
	if err != nil {
		f.t.Fatal(err)
	}
	return report
}

// cleanFully repeats partial passes, and returns how many passes it took.
func (f *fixture) cleanFully() (passes int) {
	f.t.Helper()
	for passes = 1; ; passes++ {
		report := f.clean()
		if !report.Partial {
			return passes
		}
		if report.To <= report.From {
			f.t.Fatalf("a partial pass made no progress: %+v", report)
		}
	}
}

// batches reads the log as a follower does.
func (f *fixture) batches() (all []record.Batch) {
	for offset := f.Log.StartOffset(); offset < f.Log.EndOffset(); {
		span := must(f.Log.Read(offset, math.MaxInt64, math.MaxInt32, true))
		data := make([]byte, span.Len())
		must(span.ReadAt(data, 0))
		span.Release()
		if len(data) == 0 {
			f.t.Fatalf("a reader is stuck at %d, short of the end at %d", offset, f.Log.EndOffset())
		}
		for len(data) > 0 {
			b, rest, err := record.Next(data)
			mustDo(err)
			mustDo(b.Verify())
			all, data, offset = append(all, b), rest, b.LastOffset()+1
		}
	}
	return all
}

// entry is a record, with its key and value as build takes them.
type entry struct {
	offset, timestamp int64
	text              string
}

func (e entry) key() string       { key, _, _ := strings.Cut(e.text, "="); return key }
func (e entry) isTombstone() bool { return !strings.Contains(e.text, "=") }

func entriesOf(batches ...record.Batch) (all []entry) {
	for _, b := range batches {
		for r, err := range b.Records(math.MaxInt) {
			mustDo(err)
			text := string(r.Key)
			if r.Value != nil {
				text += "=" + string(r.Value)
			}
			all = append(all, entry{r.Offset, r.Timestamp, text})
		}
	}
	return all
}

// expect compares the log's records with a list of "offset:key=value".
func (f *fixture) expect(want string) {
	f.t.Helper()
	var got []string
	for _, e := range entriesOf(f.batches()...) {
		got = append(got, fmt.Sprintf("%d:%s", e.offset, e.text))
	}
	if !slices.Equal(got, strings.Fields(want)) {
		f.t.Fatalf("the log holds %v, want [%s]", got, want)
	}
}

// expectEmptyBatches compares the base offsets of the batches that have no records.
func (f *fixture) expectEmptyBatches(want ...int64) {
	f.t.Helper()
	var got []int64
	for _, b := range f.batches() {
		if b.Count() == 0 {
			got = append(got, b.BaseOffset())
		}
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("the empty batches are at %v, want %v", got, want)
	}
}

func (f *fixture) expectSegments(want ...int64) {
	f.t.Helper()
	var got []int64
	for _, s := range f.Log.SealedSegments() {
		got = append(got, s.Base)
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("the sealed segments start at %v, want %v", got, want)
	}
}

// damage flips a bit of the first segment, counting from its end if position is negative.
func (f *fixture) damage(position int64) {
	name := fmt.Sprintf("%s/%s/%020d.log", f.dir, f.id, 0)
	data := must(vfs.ReadFile(f.fs, name))
	position = (position + int64(len(data))) % int64(len(data))
	file := must(f.fs.Open(name, vfs.ReadWrite))
	mustDo(file.WriteAt([][]byte{{data[position] ^ 0x10}}, position))
	mustDo(file.Close())
}
