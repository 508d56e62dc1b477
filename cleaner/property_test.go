package cleaner

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// model drives a log at random and remembers all that was written to it.
type model struct {
	*fixture
	rng       *rand.Rand
	keys      int
	history   []entry // Indexed by offset.
	epochs    []int32 // Likewise.
	producers [3]record.Producer
	// alone is when a tombstone, by offset, could first be the only record of its key.
	alone map[int64]time.Time
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{fixture: newFixture(t), rng: rand.New(rand.NewPCG(seed, 0)), alone: map[int64]time.Time{}}
	m.keys = 1 + m.rng.IntN(40)
	m.config.IndexIntervalBytes = m.rng.IntN(300)
	m.limitSegments(500 + m.rng.Int64N(3000))
	m.Map = MapConfig{24 + m.rng.Int64N(48<<m.rng.IntN(8)), entryWidths[seed%2], 0.5 + m.rng.Float64()/2, [16]byte{byte(seed)}}
	m.TombstoneFloor = 0
	for i := range m.producers {
		m.producers[i].ID = int64(i)
	}
	return m
}

func (m *model) produce() {
	for range 1 + m.rng.IntN(10) {
		records := make([]string, 1+m.rng.IntN(8))
		for i := range records {
			records[i] = fmt.Sprintf("k%d", m.rng.IntN(m.keys))
			if m.rng.IntN(4) > 0 {
				records[i] += fmt.Sprintf("=%d", len(m.history)+i)
			}
		}
		// Mostly uncompressed: the race detector empties pools, and a new encoder is slow.
		m.Codec, m.Producer = record.None, nil
		if m.rng.IntN(6) == 0 {
			m.Codec = codecs[m.rng.IntN(len(codecs))]
		}
		if i := m.rng.IntN(2 * len(m.producers)); i < len(m.producers) {
			m.Producer = &m.producers[i]
		}
		if m.rng.IntN(20) == 0 {
			m.epoch++
		}
		b := m.build(records...)
		mustDo(m.append(b).Err)
		if m.Producer != nil {
			m.Producer.BaseSequence += b.Count()
		}
		m.history, m.epochs = append(m.history, entriesOf(b)...), append(m.epochs, slices.Repeat([]int32{m.epoch}, len(records))...)
	}
}

func (m *model) step(clean func()) {
	switch m.rng.IntN(10) {
	case 0, 1, 2:
		m.produce()
	case 3, 4:
		m.commit()
	case 5:
		m.roll()
		m.TombstoneFloor += m.rng.Int64N(1 + m.Log.HighWatermark() - m.TombstoneFloor)
	case 6:
		m.pass(time.Duration(m.rng.IntN(90)) * time.Minute)
	case 7:
		m.restart()
	default:
		clean()
	}
}

// check holds a log, the model's or one recovered from it, to the guarantees.
func (m *model) check(f *fixture) (all []entry) {
	m.t.Helper()
	batches := f.batches()
	all = entriesOf(batches...)
	present, first := map[int64]bool{}, map[string]int64{}
	for i, e := range all {
		if e != m.history[e.offset] || i > 0 && e.offset <= all[i-1].offset {
			m.t.Fatalf("record %d is %v, but was written as %v", i, e, m.history[e.offset])
		}
		if oldest, seen := first[e.key()]; !seen {
			first[e.key()] = e.offset
		} else if e.offset < f.Log.FirstDirtyOffset() {
			m.t.Fatalf("the clean part holds %v and the same key at %d", e, oldest)
		}
		present[e.offset] = true
	}
	// The committed part must stand by itself, since the rest may yet be truncated.
	committed := m.Log.HighWatermark()
	for _, e := range lastOfEachKey(m.history[:committed]) {
		oldest, seen := first[e.key()]
		since, wasAlone := m.alone[e.offset]
		expired := wasAlone && m.Now.Sub(since) >= deleteRetention && e.offset < m.TombstoneFloor
		if !present[e.offset] && (!expired || seen && oldest < e.offset) {
			m.t.Fatalf("%v is gone (alone since %v, floor %d, key first at %d)", e, since, m.TombstoneFloor, oldest)
		}
		if f == m.fixture && e.isTombstone() && !wasAlone && oldest == e.offset {
			m.alone[e.offset] = m.Now
		}
	}
	for _, e := range m.history[committed:] {
		if !present[e.offset] {
			m.t.Fatalf("%v is gone, though it is uncommitted", e)
		}
	}
	m.checkLandmarks(batches)
	return all
}

func (m *model) checkLandmarks(batches []record.Batch) {
	m.t.Helper()
	var next [len(m.producers)]int32
	starts := map[int64]bool{}
	for _, b := range batches {
		starts[b.BaseOffset()] = true
		if id := b.ProducerID(); id >= 0 {
			next[id] = b.LastSequence() + 1
		}
	}
	for id, producer := range m.producers {
		if next[id] != producer.BaseSequence {
			m.t.Fatalf("the log has producer %d at sequence %d, want %d", id, next[id], producer.BaseSequence)
		}
	}
	for offset, epoch := range m.epochs {
		if (offset == 0 || epoch != m.epochs[offset-1]) && !starts[int64(offset)] {
			m.t.Fatalf("no batch marks the start of epoch %d at %d", epoch, offset)
		}
	}
}

func lastOfEachKey(entries []entry) []entry {
	last := map[string]entry{}
	for _, e := range entries {
		last[e.key()] = e
	}
	return slices.SortedFunc(maps.Values(last), func(a, b entry) int { return int(a.offset - b.offset) })
}

// finish cleans a log to the end and requires it to equal a plain map.
func (m *model) finish(f *fixture) {
	m.t.Helper()
	f.segment()
	f.TombstoneFloor, f.Map.Bytes = math.MaxInt64, max(f.Map.Bytes, 400)
	f.cleanFully()
	f.pass(deleteRetention)
	f.clean()
	want := slices.DeleteFunc(lastOfEachKey(m.history), entry.isTombstone)
	if got := entriesOf(f.batches()...); !slices.Equal(got, want) {
		m.t.Fatalf("the log holds %v, want %v", got, want)
	}
}

func eachSeed(t *testing.T, seeds uint64, test func(*model)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			m := newModel(t, seed)
			m.config.ProducerExpiry = math.MaxInt64
			m.Log.SetConfig(m.config)
			test(m)
		})
	}
}

func TestCleanedLogAgreesWithAPlainMap(t *testing.T) {
	eachSeed(t, 150, func(m *model) {
		m.Overlap = m.rng.IntN(3) == 0
		for range 60 {
			m.step(func() {
				m.clean()
				m.check(m.fixture)
			})
		}
		m.finish(m.fixture)
	})
}

// interruptedPass runs a pass after some random history, with a fault installed.
// It returns the records that the log held before.
func (m *model) interruptedPass(fault vfs.Fault) (before []entry, err error) {
	for range 25 {
		m.step(func() {
			m.clean()
			m.check(m.fixture)
		})
	}
	m.produce()
	m.segment()
	m.pass(deleteRetention)
	mustDo(m.Log.Sync())
	before = m.check(m.fixture)
	m.mem().SetFault(fault)
	defer m.mem().SetFault(nil)
	_, err = Clean(m.Candidate, m.Options)
	return before, err
}

// checkRecovery opens what an interrupted pass left, and cleans it to the end.
func (m *model) checkRecovery(fs *vfs.Mem, before []entry) {
	m.t.Helper()
	recovered := m.copyOn(fs)
	if names := strings.Join(must(fs.List("data/t-0")), " "); strings.Contains(names, ".cleaned") || strings.Contains(names, ".swap") {
		m.t.Fatalf("recovery left %s", names)
	}
	for _, e := range m.check(recovered) {
		if !slices.Contains(before, e) {
			m.t.Fatalf("%v came back", e)
		}
	}
	m.finish(recovered)
}

func TestCrashAtEveryFileOperationLosesNothing(t *testing.T) {
	eachSeed(t, 12, func(m *model) {
		var crashes []*vfs.Mem
		before, err := m.interruptedPass(func(op vfs.Op, _ string) error {
			if op != vfs.OpRead && op != vfs.OpOpen { // These change nothing.
				crashes = append(crashes, m.mem().Kill(), m.mem().Crash(m.rng.Uint64()))
			}
			return nil
		})
		if err != nil || len(crashes) == 0 {
			m.t.Fatalf("got %v after %d crash points", err, len(crashes))
		}
		for _, fs := range append(crashes, m.mem().Crash(0)) {
			m.checkRecovery(fs, before)
		}
	})
}

func TestFailureOfAnyFileOperationLosesNothing(t *testing.T) {
	injected := errors.New("injected")
	for failing, reached := 1, true; reached; failing++ {
		m, operations := newModel(t, 3), 0
		before, err := m.interruptedPass(func(vfs.Op, string) error {
			if operations++; operations == failing {
				return injected
			}
			return nil
		})
		if reached = operations >= failing; err != nil && !errors.Is(err, injected) {
			t.Fatalf("operation %d: the pass gave %v", failing, err)
		}
		m.checkRecovery(m.mem().Kill(), before)
	}
}
