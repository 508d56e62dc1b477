package verify

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func traceOf(log ...int64) *Trace {
	var trace Trace
	for _, sequence := range log {
		trace.Observe(sequence, 1)
	}
	return &trace
}

func TestPlantedDefectsAreCounted(t *testing.T) {
	// Records 0 to 3 are acknowledged, 4 is refused and 5 gets no answer.
	var ledger Ledger
	ledger.Ack(ledger.Issue(4), 4)
	ledger.Fail(ledger.Issue(1), 1)
	ledger.Issue(1)
	for name, c := range map[string]struct {
		log, read []int64
		want      Counts
	}{
		"nothing wrong":           {[]int64{0, 1, 2, 3}, []int64{0, 1, 2, 3}, Counts{Stored: 4, Received: 4}},
		"unknown and stored":      {[]int64{0, 1, 2, 3, 5}, nil, Counts{Stored: 5}},
		"lost":                    {[]int64{0, 3}, nil, Counts{Stored: 2, Lost: 2}},
		"duplicated by a retry":   {[]int64{0, 1, 2, 1, 2, 3}, nil, Counts{Stored: 4, Duplicated: 2}},
		"duplicate hides no loss": {[]int64{0, 1, 1, 3}, nil, Counts{Stored: 3, Duplicated: 1, Lost: 1}},
		"swapped":                 {[]int64{0, 2, 1, 3}, nil, Counts{Stored: 4, Reordered: 1}},
		"read and later gone":     {[]int64{0, 1, 2, 3}, []int64{0, 5, 5}, Counts{Stored: 4, Received: 2, Vanished: 1}},
		"never sent":              {[]int64{0, 1, 2, 3, 9}, nil, Counts{Stored: 5, Invented: 1}},
	} {
		c.want.Add(Counts{Sent: 6, Acked: 4, Failed: 1, Unknown: 1})
		got := Lane{Ledger: &ledger, FinalLog: traceOf(c.log...), Subscriptions: []*Trace{traceOf(c.read...)}}.Reconcile()
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWithoutAcknowledgementsSentAndAbsentIsLost(t *testing.T) {
	var ledger Ledger
	ledger.Issue(5)
	ledger.Fail(4, 1)
	got := Lane{Ledger: &ledger, FinalLog: traceOf(0, 2), Unacknowledged: true}.Reconcile()
	if want := (Counts{Sent: 5, Failed: 1, Unknown: 4, Stored: 2, Lost: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSubscriptionsAreSummedAndAVanishedRecordCountsOnce(t *testing.T) {
	var ledger Ledger
	ledger.Issue(3)
	got := Lane{Ledger: &ledger, FinalLog: traceOf(0), Subscriptions: []*Trace{traceOf(0, 1), traceOf(0, 1, 2)}}.Reconcile()
	if got.Received != 5 || got.Vanished != 2 {
		t.Errorf("received %d and vanished %d, want 5 and 2", got.Received, got.Vanished)
	}
}

func TestRunsAgreeWithCountingRecordByRecord(t *testing.T) {
	const sent = 200
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var ledger Ledger
		var trace Trace
		var acked, stored [sent]bool
		want := Counts{Sent: sent}
		ledger.Issue(sent)
		for range random.IntN(40) {
			first, n := random.Int64N(sent-10), random.Int64N(10)
			ledger.Ack(first, n)
			copy(acked[first:], slices.Repeat([]bool{true}, int(n)))
			first, n = random.Int64N(sent-10), random.Int64N(10)
			trace.Observe(first, n)
			for i := first; i < first+n; i++ {
				want.Duplicated += count(stored[i])
				want.Reordered += count(!stored[i] && slices.Contains(stored[i:], true))
				stored[i] = true
			}
		}
		for i := range sent {
			want.Add(Counts{Acked: count(acked[i]), Unknown: count(!acked[i]), Stored: count(stored[i]), Lost: count(acked[i] && !stored[i])})
		}
		if got := (Lane{Ledger: &ledger, FinalLog: &trace}).Reconcile(); got != want {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func count(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func TestMemoryDoesNotGrowWithTheRecordCount(t *testing.T) {
	const records, batch = 100_000_000, 50
	var ledger Ledger
	var trace Trace
	for range records / (2 * batch) {
		first := ledger.Issue(2 * batch)
		ledger.Ack(first+batch, batch) // answers may come out of order
		ledger.Ack(first, batch)
		trace.Observe(first, 2*batch)
	}
	if spans := cap(ledger.acked) + cap(trace.seen); spans > 8 {
		t.Errorf("%d records took %d spans", records, spans)
	}
	if got := (Lane{Ledger: &ledger, FinalLog: &trace}).Reconcile(); got != (Counts{Sent: records, Acked: records, Stored: records}) {
		t.Errorf("got %+v", got)
	}
}

func TestCompactionMustKeepExactlyTheLastValues(t *testing.T) {
	type entry struct {
		key         int64
		fingerprint uint64
	}
	for name, c := range map[string]struct {
		after          []entry
		missing, stale int64
	}{
		"right":              {[]entry{{1, 11}, {0, 12}}, 0, 0},
		"old value left":     {[]entry{{0, 10}, {1, 11}, {0, 12}}, 0, 1},
		"wrong value kept":   {[]entry{{0, 10}, {1, 11}}, 1, 1},
		"key dropped":        {[]entry{{0, 12}}, 1, 0},
		"copy hides no loss": {[]entry{{0, 12}, {0, 12}}, 1, 1},
	} {
		check := NewCompaction(3)
		for _, e := range []entry{{0, 10}, {1, 11}, {0, 12}} {
			check.Before(e.key, e.fingerprint)
		}
		for _, e := range c.after {
			check.After(e.key, e.fingerprint)
		}
		if missing, stale := check.Result(); missing != c.missing || stale != c.stale {
			t.Errorf("%s: %d missing and %d stale, want %d and %d", name, missing, stale, c.missing, c.stale)
		}
	}
}
