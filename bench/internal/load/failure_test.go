package load

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestTrialInWhichNothingWorksStopsEarlyWithTheFirstError(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.Duration = time.Hour
		cluster := newMock(t, 1)
		cluster.onLoad(func(request *kmsg.ProduceRequest, _ identity) (kmsg.Response, error, bool) {
			return answer(request, kerr.NotEnoughReplicas.Code)
		})
		m := cluster.run(t, spec, Hooks{})
		if !strings.Contains(m.Invalid, "NOT_ENOUGH_REPLICAS") || m.Errors["NOT_ENOUGH_REPLICAS"] == 0 || m.Records != 0 {
			t.Errorf("invalid is %q, with errors %v and %d records", m.Invalid, m.Errors, m.Records)
		}
	})
}

func TestFailedSendIsNeverThroughput(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.MaxInFlight, spec.BatchSize, spec.RecordSize = 1, 0, 600
		cluster := newMock(t, 1)
		cluster.onLoad(func(request *kmsg.ProduceRequest, id identity) (kmsg.Response, error, bool) {
			if id.phase == early || id.sequence == 0 {
				return nil, nil, false
			}
			return answer(request, kerr.InvalidRecord.Code)
		})
		m := cluster.mustRun(t, spec, Hooks{})
		if want := (Counts{Sent: pacedRecords, Acked: 1, Failed: pacedRecords - 1, Stored: 1, Received: 1}); m.Counts != want {
			t.Errorf("got %+v, want %+v", m.Counts, want)
		}
		if m.Records > 50+1 || m.Ack.TotalCount() != 1 || m.Errors["INVALID_RECORD"] < pacedRecords-1 || len(m.Warnings) == 0 {
			t.Errorf("%d records, %d latencies, errors %v, warnings %q", m.Records, m.Ack.TotalCount(), m.Errors, m.Warnings)
		}
	})
}

func TestAcknowledgedAndDiscardedIsLost(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		cluster := newMock(t, 1)
		var discarded atomic.Int64
		cluster.onLoad(func(request *kmsg.ProduceRequest, id identity) (kmsg.Response, error, bool) {
			if id.phase == early || discarded.Load() > 5 {
				return nil, nil, false
			}
			discarded.Add(recordsIn(request))
			return answer(request, 0)
		})
		spec.Warmup = 0
		m := cluster.mustRun(t, spec, Hooks{})
		if lost := discarded.Load(); m.Counts.Lost != lost || m.Counts.Acked != pacedRecords || m.Counts.Received != pacedRecords-lost {
			t.Errorf("got %+v after %d were discarded", m.Counts, lost)
		}
	})
}

func TestRawClientNeverResendsAfterALostConnection(t *testing.T) {
	t.Parallel()
	spec := pacedSpec(Raw)
	spec.Warmup, spec.Idempotent, spec.MaxInFlight = 0, true, 1
	cluster := newMock(t, 1)
	var cut atomic.Int64
	cluster.onLoad(func(request *kmsg.ProduceRequest, _ identity) (kmsg.Response, error, bool) {
		if cut.CompareAndSwap(0, recordsIn(request)) {
			return nil, errors.New("cut"), true
		}
		return nil, nil, false
	})
	m := cluster.mustRun(t, spec, Hooks{})
	kept := pacedRecords - cut.Load()
	if want := (Counts{Sent: pacedRecords, Acked: kept, Unknown: cut.Load(), Stored: kept, Received: kept}); m.Counts != want || m.Errors["NETWORK_EXCEPTION"] == 0 {
		t.Errorf("got %+v with errors %v, want %+v", m.Counts, m.Errors, want)
	}
}

func TestClientsFollowTheLeader(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.Duration = time.Second
		cluster := newMock(t, 1)
		healed := false
		m := cluster.mustRun(t, spec, Hooks{
			WindowStart: func() {
				if err := cluster.MoveTopicPartition("a", 0, 1-cluster.LeaderFor("a", 0)); err != nil {
					t.Error(err)
				}
			},
			Heal: func(context.Context) error { healed = true; return nil },
		})
		if c := m.Counts; c.Sent != 1000 || c.Acked == 0 || c.Stored < c.Acked || c.Lost != 0 || c.Received == 0 || !healed {
			t.Errorf("got %+v; healed is %t", c, healed)
		}
	})
}

func TestOutageUnderFaultsIsAResult(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.Warmup, spec.Drain, spec.BufferBytes = 0, 2*time.Second, 1000
		cluster := newMock(t, 1)
		cluster.onLoad(func(*kmsg.ProduceRequest, identity) (kmsg.Response, error, bool) { return nil, nil, true })
		m := cluster.mustRun(t, spec, Hooks{Heal: nothingToHeal})
		if c := m.Counts; c.Sent != pacedRecords || c.Acked != 0 || c.Failed < pacedRecords-10 || c.Unknown == 0 || m.Records != 0 {
			t.Errorf("got %+v", c)
		}
		if *m.Unavailable != m.Window || m.Errors["NOT_SENT"] == 0 || m.Errors["NO_ANSWER"] == 0 {
			t.Errorf("unavailable for %s of %s, with errors %v", m.Unavailable, m.Window, m.Errors)
		}
	})
}

func TestUnansweredFetchesEndTheTrialWithTheirCause(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.Drain = 2 * time.Second
		cluster := newMock(t, 1)
		cluster.intercept(kmsg.Fetch, func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
		if m := cluster.run(t, spec, Hooks{}); !strings.Contains(m.Invalid, "fetches from a-0 brought nothing") {
			t.Errorf("invalid is %q", m.Invalid)
		}
	})
}

func TestMissingTopicIsNamed(t *testing.T) {
	t.Parallel()
	spec := pacedSpec(Raw)
	spec.Drain = time.Second
	cluster := newMock(t, 1)
	cluster.target.Topics = []string{"absent"}
	if m := cluster.run(t, spec, Hooks{}); !strings.Contains(m.Invalid, "topic absent: UNKNOWN_TOPIC_OR_PARTITION") {
		t.Errorf("invalid is %q", m.Invalid)
	}
}

func TestInterruptEndsTheTrialAndClosesItsWindow(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		for _, spec.Rate = range []float64{0, 0.001} {
			spec.Warmup, spec.Duration, spec.Drain = 0, time.Hour, time.Hour
			ctx, cancel := context.WithCancel(context.Background())
			closed := false
			_, err := Run(ctx, spec, newMock(t, 3).target, Hooks{WindowStart: cancel, WindowEnd: func() { closed = true }})
			cancel()
			if !errors.Is(err, context.Canceled) || !closed {
				t.Errorf("rate %g: got %v; the window was closed: %t", spec.Rate, err, closed)
			}
		}
	})
}

func TestRecordsRemovedByRetentionAreNotLost(t *testing.T) {
	t.Parallel()
	spec := pacedSpec(Raw)
	spec.Consumers = 0
	cluster := newMock(t, 1)
	m := cluster.mustRun(t, spec, Hooks{Heal: func(context.Context) error { return cluster.DeleteRecords("a", 0, 101) }})
	if m.Counts.Stored != 150 || m.Removed != 101 || m.Counts.Lost != 0 || m.Earlier.Lost != 0 || !strings.Contains(strings.Join(m.Warnings, ""), "retention") {
		t.Errorf("got %+v with warnings %q", m.Counts, m.Warnings)
	}
}
