package load

import (
	"slices"
	"testing"
	"time"
)

func TestTheRecordsOfABurstAreDueAtOnceAndKeepTheRate(t *testing.T) {
	s := newSchedule(Spec{Rate: 1000, Arrivals: Bursts(3)}, 0)
	var due []time.Duration
	for range 7 {
		due = append(due, s.due()/time.Millisecond)
		s.advance()
	}
	if want := []time.Duration{0, 0, 0, 3, 3, 3, 6}; !slices.Equal(due, want) {
		t.Errorf("due at %d ms, want %d", due, want)
	}
}

func TestOnlyRecordsDueAfterTheLastFaultCountAsAcknowledgedAfterIt(t *testing.T) {
	tally := newTally()
	ack := func(due time.Duration, count int64) {
		tally.acked(&partition{}, time.Hour, []run{{identity: identity{due: due}, count: count}})
	}
	tally.faulted(10)
	ack(11, 100)
	tally.faulted(20)
	ack(19, 10) // It was in flight.
	ack(21, 1)
	if _, acked := tally.sinceLastFault(); acked != 1 {
		t.Errorf("counted %d records, want 1", acked)
	}
}
