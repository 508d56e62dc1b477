package sim

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	firstSeed = flag.Uint64("first", 0, "the first seed to run")
	seedCount = flag.Uint64("seeds", 300, "how many seeds to run")
	failures  = flag.Int("failures", 1, "stop after this many failing seeds")
	replay    = flag.Int64("replay", -1, "print the trace of this seed")
)

type failure struct {
	seed uint64
	err  error
}

// runSeeds uses every core. It returns the failures in order of their seeds.
func runSeeds(first, count uint64, maxFailures int) (total Summary, failed []failure) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // A run's heap is tiny and short-lived.
	var taken atomic.Uint64
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= count; n = taken.Add(1) {
				summary, err := Run(first+n-1, nil)
				mu.Lock()
				if total.Add(summary); err != nil {
					failed = append(failed, failure{first + n - 1, err})
				}
				if len(failed) >= maxFailures {
					taken.Store(count)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	slices.SortFunc(failed, func(a, b failure) int { return int(a.seed - b.seed) })
	return total, failed
}

func TestPromisesHoldUnderRandomFaults(t *testing.T) {
	total, failed := runSeeds(*firstSeed, *seedCount, *failures)
	for _, f := range failed {
		t.Errorf("seed %d fails %v", f.seed, f.err)
	}
	if len(failed) > 0 {
		t.Fatalf("for its trace: go test ./replica/internal/sim -run Replay -replay %d", failed[0].seed)
	}
	t.Logf("%d seeds from %d: %+v", *seedCount, *firstSeed, total)
}

func TestReplay(t *testing.T) {
	if *replay < 0 {
		t.Skip("give a seed with -replay")
	}
	if _, err := Run(uint64(*replay), os.Stdout); err != nil {
		t.Fatal(err)
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	for seed := range uint64(30) {
		var first, second bytes.Buffer
		traced := fmt.Sprint(Run(seed, &first))
		if again := fmt.Sprint(Run(seed, &second)); again != traced || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatalf("seed %d gives two different traces", seed)
		}
		if untraced := fmt.Sprint(Run(seed, nil)); untraced != traced {
			t.Fatalf("seed %d gives %s with a trace and %s without", seed, traced, untraced)
		}
	}
}
