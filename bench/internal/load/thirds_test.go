package load

import (
	"testing"
	"time"
)

func TestLatenciesFallInTheThirdInWhichTheyWereDue(t *testing.T) {
	const s = time.Second
	tally := newTally()
	tally.divideInThirds(10*s, 30*s)
	for due, ph := range map[time.Duration]phase{5 * s: early, 9 * s: measured, 19 * s: measured, 21 * s: measured, 31 * s: measured, 39 * s: measured, 41 * s: measured} {
		tally.acked(nil, 50*s, []run{{identity: identity{due: due, phase: ph}, count: 1}})
		tally.sample(50 * s)
	}
	for i, want := range []int64{2, 1, 3} {
		if got := tally.ack.thirds.histograms()[i].TotalCount(); got != want {
			t.Errorf("third %d has %d latencies, want %d", i+1, got, want)
		}
	}
}
