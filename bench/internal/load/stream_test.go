package load

import (
	"flag"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.uber.org/goleak"

	"github.com/highwater-log/highwater/engine/record"
)

func TestMain(m *testing.M) {
	// Trials mostly wait, so more can run at once than there are processors. The command line still overrides this.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func TestEveryRecordIsAccountedForAndTimedOnce(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*Spec){
		"defaults":      func(*Spec) {},
		"acks=1":        func(s *Spec) { s.Acks = AcksLeader },
		"idempotent":    func(s *Spec) { s.Idempotent = true },
		"keys and zstd": func(s *Spec) { s.Keys, s.Compression = Keys{Count: 50, Zipf: true}, record.Zstd },
		"linger":        func(s *Spec) { s.Linger, s.Keys = 20*time.Millisecond, Keys{Count: 1000} },
		"no batching":   func(s *Spec) { s.BatchSize, s.RecordSize = 0, 2000 },
		"many clients":  func(s *Spec) { s.Producers, s.Consumers, s.Subscriptions = 2, 2, 3 },
	} {
		t.Run(name, func(t *testing.T) {
			forBothClients(t, func(t *testing.T, spec Spec) {
				change(&spec)
				cluster := newMock(t, 3)
				cluster.target.Topics = []string{"a", "b"}
				m := cluster.mustRun(t, spec, Hooks{})
				read := int64(pacedRecords * spec.Subscriptions)
				if want := (Counts{Sent: pacedRecords, Acked: pacedRecords, Stored: pacedRecords, Received: read}); m.Counts != want {
					t.Fatalf("got %+v, want %+v", m.Counts, want)
				}
				if m.Ack.TotalCount() != pacedRecords || m.Lateness.TotalCount() != pacedRecords || m.EndToEnd.TotalCount() != read {
					t.Errorf("%d, %d and %d samples", m.Ack.TotalCount(), m.Lateness.TotalCount(), m.EndToEnd.TotalCount())
				}
				var acked int64
				for _, s := range m.Timeline {
					acked += s.Acked
				}
				if acked != 250 || len(m.Errors) > 0 {
					t.Errorf("the time line has %d acknowledgements of 250; errors %v: %s", acked, m.Errors, m.FirstError)
				}
			})
		})
	}
}

func TestWithAcksZeroNothingIsAcknowledged(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.Acks = AcksNone
		m := newMock(t, 3).mustRun(t, spec, Hooks{})
		if want := (Counts{Sent: pacedRecords, Unknown: pacedRecords, Stored: pacedRecords, Received: pacedRecords}); m.Counts != want {
			t.Errorf("got %+v, want %+v", m.Counts, want)
		}
		if m.Ack != nil || m.Unavailable != nil {
			t.Errorf("figures about acknowledgements exist: %v, %v", m.Ack, m.Unavailable)
		}
	})
}

func TestWithoutConsumersTheLogIsStillVerified(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.Consumers = 0
		m := newMock(t, 3).mustRun(t, spec, Hooks{})
		if want := (Counts{Sent: pacedRecords, Acked: pacedRecords, Stored: pacedRecords}); m.Counts != want || m.EndToEnd != nil || m.Consumed != nil {
			t.Errorf("got %+v, want %+v and no figures about reading", m.Counts, want)
		}
	})
}

func TestFlatOutTrialEndsAtMaxBytes(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*Spec){
		"acks=all": func(*Spec) {},
		"acks=0":   func(s *Spec) { s.Acks = AcksNone },
		"keys":     func(s *Spec) { s.Keys = Keys{Count: 100} },
	} {
		t.Run(name, func(t *testing.T) {
			forBothClients(t, func(t *testing.T, spec Spec) {
				spec.Rate, spec.Warmup, spec.Duration, spec.MaxBytes = 0, time.Hour, 3*time.Hour, 2_000_000
				change(&spec)
				m := newMock(t, 3).mustRun(t, spec, Hooks{})
				const window = 15_000 // three quarters of max.bytes
				if c := m.Counts; c.Sent != window || c.Stored != window || c.Received != window || c.Lost+c.Duplicated+c.Reordered != 0 {
					t.Errorf("got %+v, want %d records", c, window)
				}
				if m.Lateness != nil || m.Saturated || m.Bytes != 100*m.Records || m.GeneratorCPU <= 0 {
					t.Errorf("got %+v", m)
				}
			})
		})
	}
}

func TestStalledSenderDoesNotHideItsWait(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		const stall = 400 * time.Millisecond
		spec.Duration, spec.BufferBytes = time.Second, 200
		spec.Drain = 2 * time.Minute // Two records at a time are slow on a busy machine.
		cluster := newMock(t, 1)
		stalled := false
		cluster.onLoad(func(_ *kmsg.ProduceRequest, id identity) (kmsg.Response, error, bool) {
			if id.phase == measured && !stalled {
				stalled = true
				time.Sleep(stall)
			}
			return nil, nil, false
		})
		m := cluster.mustRun(t, spec, Hooks{})
		// A fifth of the records fell due in the first half of the stall, though the buffer holds two.
		if p85 := time.Duration(m.Ack.ValueAtQuantile(85)); p85 < stall/2 || time.Duration(m.Ack.Max()) < stall || m.Counts.Acked != 1000 {
			t.Errorf("p85 %s and max %s over %d records", p85, time.Duration(m.Ack.Max()), m.Counts.Acked)
		}
		if *m.Unavailable < stall/4 { // the window may open late on a busy machine
			t.Errorf("unavailable for %s of a stall of %s", m.Unavailable, stall)
		}
	})
}

func TestOfferedRateIsNotReportedAsAchieved(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.BatchSize = 512
		cluster := newMock(t, 1)
		cluster.onLoad(func(request *kmsg.ProduceRequest, _ identity) (kmsg.Response, error, bool) {
			time.Sleep(time.Duration(recordsIn(request)) * 2 * time.Millisecond)
			return nil, nil, false
		})
		m := cluster.mustRun(t, spec, Hooks{})
		if achieved := m.PerSecond(m.Records); !m.Saturated || achieved > 700 || m.Counts.Sent != pacedRecords {
			t.Errorf("saturated is %t at %.0f records/s from a cluster capped at 500", m.Saturated, achieved)
		}
	})
}

func TestSetUpLiesOutsideTheWindow(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		cluster := newMock(t, 1)
		var fetched atomic.Bool
		cluster.intercept(kmsg.Fetch, func(kmsg.Request) (kmsg.Response, error, bool) {
			if !fetched.Load() {
				cluster.SleepControl(func() { time.Sleep(3 * spec.Warmup) })
				fetched.Store(true)
			}
			return nil, nil, false
		})
		var calls []string
		cluster.mustRun(t, spec, Hooks{
			WindowStart: func() {
				if calls = append(calls, "start"); !fetched.Load() {
					t.Error("the window opened before the consumer had been served")
				}
			},
			WindowEnd: func() { calls = append(calls, "end") },
		})
		if !slices.Equal(calls, []string{"start", "end"}) {
			t.Errorf("hooks: %v", calls)
		}
	})
}

func TestBacklogIsDrainedWithinTheWindow(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.Backlog = 500_000
		m := newMock(t, 3).mustRun(t, spec, Hooks{})
		var received int64
		for _, s := range m.Timeline {
			if s.At < 0 && s.Received > 0 {
				t.Errorf("%d records were read in the warm-up", s.Received)
			}
			received += s.Received
		}
		if m.BacklogDrained == nil || m.Counts.Received != pacedRecords || received != 5000+250 {
			t.Errorf("drained in %v, with %d records read and counts %+v", m.BacklogDrained, received, m.Counts)
		}
	})
}

func TestPayloadCompressesAsDeclared(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		payload   Payload
		low, high float64
		warning   bool
	}{
		"random":    {Payload{}, 0.95, 1.05, false},
		"ratio 4":   {Payload{Ratio: 4}, 3.6, 4.4, false},
		"one value": {Payload{Sample: []byte("the same words in every record")}, 20, 1000, true},
	} {
		t.Run(name, func(t *testing.T) {
			forBothClients(t, func(t *testing.T, spec Spec) {
				spec.Payload, spec.Compression, spec.RecordSize = c.payload, record.Zstd, 1024
				spec.Rate, spec.Duration, spec.MaxBytes, spec.Linger = 0, time.Hour, 1_000_000, 10*time.Millisecond
				m := newMock(t, 1).mustRun(t, spec, Hooks{})
				warned := strings.Contains(strings.Join(m.Warnings, ""), "repeats within a batch")
				if ratio := *m.CompressionRatio; ratio < c.low || ratio > c.high || warned != c.warning {
					t.Errorf("ratio %.2f, warnings %q", ratio, m.Warnings)
				}
			})
		})
	}
}

func TestClientsAuthenticateWithTheTargetsOptions(t *testing.T) {
	t.Parallel()
	for method, option := range map[string]kgo.Opt{
		"PLAIN":         kgo.SASL(plain.Auth{User: "user", Pass: "pass"}.AsMechanism()),
		"SCRAM-SHA-256": kgo.SASL(scram.Auth{User: "user", Pass: "pass"}.AsSha256Mechanism()),
	} {
		t.Run(method, func(t *testing.T) {
			forBothClients(t, func(t *testing.T, spec Spec) {
				cluster := newMock(t, 1, kfake.EnableSASL(), kfake.Superuser(method, "user", "pass"))
				cluster.target.Options = []kgo.Opt{option}
				if m := cluster.mustRun(t, spec, Hooks{}); m.Counts.Received != pacedRecords {
					t.Errorf("got %+v", m.Counts)
				}
			})
		})
	}
}

func TestConsumersReadFromThePreferredReplica(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec.Rack = "rack-2"
		cluster := newMock(t, 1)
		leader := cluster.LeaderFor("a", 0)
		cluster.SetFollowers("a", 0, []int32{1 - leader})
		cluster.intercept(kmsg.Fetch, func(request kmsg.Request) (kmsg.Response, error, bool) {
			fetch := request.(*kmsg.FetchRequest)
			if cluster.CurrentNode() != leader || fetch.Rack != spec.Rack || len(fetch.Topics) == 0 {
				return nil, nil, false
			}
			redirect := kmsg.NewFetchResponseTopicPartition()
			redirect.PreferredReadReplica = 1 - leader
			response := fetch.ResponseKind().(*kmsg.FetchResponse)
			response.Topics = []kmsg.FetchResponseTopic{{Topic: "a", TopicID: fetch.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{redirect}}}
			return response, nil, true
		})
		var served atomic.Bool
		cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
			served.CompareAndSwap(false, request.Key() == kmsg.Fetch.Int16() && cluster.CurrentNode() != leader)
			return nil, nil, false
		})
		if m := cluster.mustRun(t, spec, Hooks{}); m.Counts.Received != pacedRecords || !served.Load() {
			t.Errorf("got %+v; the follower was asked: %t", m.Counts, served.Load())
		}
	})
}

func TestAWindowInWhichNothingIsDueIsInvalid(t *testing.T) {
	t.Parallel()
	spec, cluster := pacedSpec(Raw), newMock(t, 1)
	spec.Rate, spec.Warmup = 0.01, 50*time.Millisecond
	if m := cluster.run(t, spec, Hooks{}); !strings.Contains(m.Invalid, "no record was due") {
		t.Errorf("invalid is %q with %+v", m.Invalid, m.Counts)
	}
}
