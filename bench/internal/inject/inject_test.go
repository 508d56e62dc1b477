package inject

import (
	"fmt"
	"testing"
	"time"

	"github.com/highwater-log/highwater/bench/internal/fault"
)

func TestTheWatchCountsChangesWithinTheWindowAndIgnoresStaleViews(t *testing.T) {
	var w watched
	opened := time.Unix(100, 0)
	see := func(second time.Duration, epoch, leader int32, inSync ...int32) {
		s := survey{{epoch: epoch, Partition: fault.Partition{Leader: leader, InSync: inSync}}}
		w.note(opened.Add(second*time.Second), s, second >= 0)
	}
	see(-2, 0, 1, 1)
	see(-1, 0, 1, 1, 2, 3)
	see(0, 0, 1, 1, 2, 3)
	see(2, 1, 2, 2, 3)
	see(3, 0, 1, 1, 2, 3) // from a broker that has not heard yet
	see(1, 1, 2, 2)       // asked before the last
	see(4, 1, 2, 2)
	see(5, 1, 2, 1, 2, 3)
	got := fmt.Sprintln(w.since(opened))
	if want := "[{-2s 1 [1]} {-1s 1 [1 2 3]} {2s 2 [2 3]} {4s 2 [2]} {5s 2 [1 2 3]}] 2 2\n"; got != want {
		t.Errorf("saw %swant %s", got, want)
	}
	if got := fmt.Sprint(w.alwaysInSync); got != "[2]" {
		t.Errorf("%s were always in sync, want [2]", got)
	}
}

func TestOverlappingFaultsAddUpToTheWorst(t *testing.T) {
	effects := []*effect{
		{Fault: fault.Fault{Verb: fault.Pause}, nodes: []int32{1}, freezes: true},
		{Fault: fault.Fault{Verb: fault.Stutter, Length: time.Second}, nodes: []int32{1, 2}},
		{Fault: fault.Fault{Verb: fault.Delay, Length: 9}, nodes: []int32{2}},
		{Fault: fault.Fault{Verb: fault.Delay, Length: 5}, nodes: []int32{2, 3}},
		{Fault: fault.Fault{Verb: fault.Isolate}, nodes: []int32{3}},
	}
	for id, want := range map[int32]nodeState{1: {frozen: true}, 2: {delay: 9}, 3: {delay: 5, isolated: true}, 4: {}} {
		if got := stateOf(id, effects); got != want {
			t.Errorf("node %d is %+v, want %+v", id, got, want)
		}
	}
}
