package cleaner

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// These tests run on synctest's clock, which moves only when all goroutines wait.

func poolConfig() Config {
	return Config{
		Threads: 1, DedupeBufferBytes: 1 << 20, EntryBytes: WideEntry, LoadFactor: 0.9,
		MaxBytesPerSecond: math.MaxFloat64, Backoff: time.Minute,
	}
}

// testPool is a pool whose candidates can be changed.
type testPool struct {
	*Pool
	offered atomic.Pointer[[]*fixture]
}

func startPool(t *testing.T, config Config, logs ...*fixture) *testPool {
	p := &testPool{}
	p.offered.Store(&logs)
	p.Pool = Start(config, func() (candidates []Candidate) {
		for _, f := range *p.offered.Load() {
			candidates = append(candidates, f.Candidate)
		}
		return candidates
	}, discard)
	t.Cleanup(p.Close)
	synctest.Wait()
	return p
}

func (p *testPool) offer(logs ...*fixture) {
	p.offered.Store(&logs)
	p.Nudge()
	synctest.Wait()
}

func elapse(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// dirtyLog has one clean batch and then some dirty ones, all of one size.
func dirtyLog(t *testing.T, dirty int) *fixture {
	f := newFixture(t)
	f.segment("k=0")
	f.clean()
	f.segment(slices.Repeat([]string{"k=1"}, dirty)...)
	return f
}

func TestDirtiestDueLogIsCleanedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var order []int
		var logs []*fixture
		for _, dirty := range []int{2, 9, 1, 4} {
			f := dirtyLog(t, dirty)
			note := sync.OnceFunc(func() { order = append(order, dirty) })
			f.mem().SetFault(func(vfs.Op, string) error { note(); return nil })
			logs = append(logs, f)
		}
		stats := startPool(t, poolConfig(), logs...).Stats()
		if !slices.Equal(order, []int{9, 4, 2}) || stats.Passes != 3 || stats.RecordsRemoved != 15 || stats.MaxDirtyRatio != 0.5 {
			t.Fatalf("cleaned %v; %+v", order, stats)
		}
	})
}

func TestIdlePoolWakesOnANudgeOrAfterItsBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f := startPool(t, poolConfig()), dirtyLog(t, 2)
		p.offer(f)
		f.expect("2:k=1")
		f.segment("k=2", "k=3", "k=4")
		elapse(time.Minute - time.Millisecond)
		f.expect("2:k=1 3:k=2 4:k=3 5:k=4")
		elapse(time.Millisecond)
		f.expect("5:k=4")
	})
}

func TestPoolFinishesAPartialPassWhateverTheRatio(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, config := newFixture(t), poolConfig()
		for i := range 20 {
			f.segment(fmt.Sprintf("k%d=1", i))
		}
		f.limitSegments(100)
		config.DedupeBufferBytes = 3 * WideEntry
		p := startPool(t, config, f)
		if stats := p.Stats(); f.Log.FirstDirtyOffset() != 20 || stats.PartialPasses != stats.Passes-1 || stats.Passes < 10 {
			t.Fatalf("cleaned to %d; %+v", f.Log.FirstDirtyOffset(), stats)
		}
	})
}

func TestQuietLogIsCleanedWithinItsMaximumLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.Now, f.Policy.MinDirtyRatio, f.Policy.MaxLag = time.Now(), 1, time.Hour
		f.write("k=1 k=2")
		f.commit()
		f.pass(2 * time.Hour) // The store's clock,
		elapse(2 * time.Hour) // and the pool's.
		startPool(t, poolConfig(), f)
		f.expect("1:k=2")
	})
}

func TestCorruptPartitionIsSetAsideWhileOthersGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bad, good := dirtyLog(t, 9), dirtyLog(t, 2)
		bad.damage(-1)
		p := startPool(t, poolConfig(), bad, good)
		good.expect("2:k=1")
		first := p.Stats()
		if len(first.SetAside) != 1 || first.SetAside[0].Partition != bad.id || !errors.Is(first.SetAside[0].Err, record.ErrCorrupt) {
			t.Fatalf("%+v", first)
		}
		if elapse(time.Hour); p.Stats().BytesRead != first.BytesRead {
			t.Fatal("the corrupt partition was read again")
		}
		bad.damage(-1)
		p.offer(good)
		p.offer(good, bad)
		if bad.expect("9:k=1"); len(p.Stats().SetAside) != 0 {
			t.Fatalf("%+v", p.Stats())
		}
	})
}

func TestClosedLogOrUnusableMapIsRetriedOnlyAfterTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		closed, open, config := dirtyLog(t, 2), dirtyLog(t, 2), poolConfig()
		mustDo(closed.store.Delete(closed.id))
		config.DedupeBufferBytes = 1
		p := startPool(t, config, closed, open)
		p.Reconfigure(poolConfig())
		elapse(time.Minute)
		if open.expect("2:k=1"); len(p.Stats().SetAside) != 0 || p.Stats().AbortedPasses > 2 {
			t.Fatalf("%+v", p.Stats())
		}
	})
}

func TestLackOfDescriptorsSetsNothingAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := dirtyLog(t, 2)
		f.mem().SetFault(func(op vfs.Op, _ string) error {
			if op == vfs.OpOpen {
				return syscall.EMFILE
			}
			return nil
		})
		p := startPool(t, poolConfig(), f)
		if stats := p.Stats(); stats.Passes != 0 || len(stats.SetAside) != 0 {
			t.Fatalf("%+v", stats)
		}
		f.mem().SetFault(nil)
		elapse(time.Minute)
		f.expect("2:k=1")
	})
}

func TestStatsShowHowFullTheMapsGot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, config := newFixture(t), poolConfig()
		f.segment("a=1 b=1 c=1 d=1 e=1 f=1 g=1")
		config.DedupeBufferBytes, config.LoadFactor = 10*WideEntry, 0.5
		if s := startPool(t, config, f).Stats(); s.Passes != 2 || s.MapKeys != 7 || s.MapBytes != 20*WideEntry || s.MaxMapLoad != 0.5 {
			t.Fatalf("%+v", s)
		}
	})
}

func slowLog(t *testing.T) *fixture {
	f := newFixture(t)
	f.segment("k="+strings.Repeat("x", 10_000), "k=1")
	return f
}

func TestThreadsShareOneThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := poolConfig()
		config.Threads, config.MaxBytesPerSecond = 2, 1000
		start := time.Now()
		p := startPool(t, config, slowLog(t), slowLog(t), slowLog(t))
		if running := p.Stats().Running; running != 2 {
			t.Fatalf("%d passes are running", running)
		}
		for p.Stats().Passes < 3 {
			elapse(throttleSlice)
		}
		stats := p.Stats()
		if rate := float64(stats.BytesRead+stats.BytesWritten) / time.Since(start).Seconds(); math.Abs(rate-1000) > 10 {
			t.Fatalf("%v bytes a second; %+v", rate, stats)
		}
	})
}

func TestPoolFollowsItsSettingsAndCandidatesInMidPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := poolConfig()
		config.MaxBytesPerSecond = 1
		a, b, c := slowLog(t), slowLog(t), slowLog(t)
		p := startPool(t, config, a, b, c)
		for _, threads := range []int{3, 0, 2} {
			config.Threads = threads
			p.Reconfigure(config)
			if synctest.Wait(); p.Stats().Running != threads {
				t.Fatalf("with %d threads: %+v", threads, p.Stats())
			}
		}
		p.offer(c)
		config.MaxBytesPerSecond = math.Inf(1)
		p.Reconfigure(config)
		elapse(5 * time.Second)
		c.expect("1:k=1")
		if stats := p.Stats(); stats.Passes != 1 || stats.AbortedPasses != 6 || stats.Running != 0 {
			t.Fatalf("%+v", stats)
		}
	})
}

func TestCloseDoesNotWaitForTheThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := poolConfig()
		config.MaxBytesPerSecond = 1
		p, start := startPool(t, config, slowLog(t)), time.Now()
		if p.Close(); time.Since(start) != 0 || p.Stats().AbortedPasses != 1 {
			t.Fatalf("closed after %v; %+v", time.Since(start), p.Stats())
		}
	})
}
