package load

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

func filledSpec(spec Spec, workload Workload) Spec {
	spec.Workload, spec.Rate, spec.Backlog = workload, 0, 500_000
	return spec
}

const filledRecords = 5000

func TestReadbackReadsTheWholeLogOverAndOver(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec = filledSpec(spec, Readback)
		spec.Consumers, spec.Subscriptions, spec.Duration = 2, 2, time.Second
		m := newMock(t, 3).mustRun(t, spec, Hooks{})
		want := Counts{Sent: filledRecords, Acked: filledRecords, Stored: filledRecords, Received: 2 * filledRecords}
		if m.Counts != want || m.Records <= 2*filledRecords || m.Ack != nil || m.EndToEnd != nil {
			t.Errorf("got %+v", m)
		}
	})
}

func TestSeekReadsAllOverTheLog(t *testing.T) {
	t.Parallel()
	spec := filledSpec(pacedSpec(Raw), Seek)
	spec.Duration = time.Second
	cluster := newMock(t, 2)
	places := make(chan [2]int64, 1<<16)
	cluster.intercept(kmsg.Fetch, func(request kmsg.Request) (kmsg.Response, error, bool) {
		if from := request.(*kmsg.FetchRequest).Topics[0].Partitions[0]; from.PartitionMaxBytes == 1 && len(places) < cap(places) {
			places <- [2]int64{int64(from.Partition), from.FetchOffset}
		}
		return nil, nil, false
	})
	m := cluster.mustRun(t, spec, Hooks{})
	reads, distinct := len(places), map[[2]int64]bool{}
	for range reads {
		distinct[<-places] = true
	}
	if len(distinct) < min(reads, filledRecords)/2 || m.Records == 0 || m.EndToEnd == nil || m.Counts.Stored != filledRecords {
		t.Errorf("%d reads at %d places gave %+v", reads, len(distinct), m)
	}
}

// fakeCleaner serves a compacted copy of a one-partition topic, from backoff after the topic's settings change.
type fakeCleaner struct {
	backoff time.Duration
	drop    string // a key that it wrongly removes
	log     []record.Record
	wakes   time.Time
}

func (c *fakeCleaner) attach(cluster mock) {
	cluster.intercept(kmsg.Produce, func(request kmsg.Request) (kmsg.Response, error, bool) {
		for r, err := range record.Batch(bytes.Clone(request.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records)).Records(1 << 20) {
			if err != nil {
				return nil, err, true
			}
			c.log = append(c.log, r)
		}
		return nil, nil, false
	})
	cluster.intercept(kmsg.IncrementalAlterConfigs, func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.wakes = time.Now().Add(c.backoff)
		return request.ResponseKind(), nil, true
	})
	cluster.intercept(kmsg.Fetch, func(request kmsg.Request) (kmsg.Response, error, bool) {
		if c.wakes.IsZero() || time.Now().Before(c.wakes) {
			return nil, nil, false
		}
		reply := kmsg.NewFetchResponseTopicPartition()
		reply.RecordBatches = c.compacted(request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset)
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: "a", Partitions: []kmsg.FetchResponseTopicPartition{reply}}}
		return response, nil, true
	})
}

func (c *fakeCleaner) compacted(from int64) (batches []byte) {
	last := map[string]int{}
	for offset, r := range c.log {
		last[string(r.Key)] = offset
	}
	delete(last, c.drop)
	for _, offset := range slices.Sorted(maps.Values(last)) {
		r := c.log[offset]
		batch := record.Single(c.wakes.Add(tombstoneRetention).UnixMilli(), r.Key, r.Value)
		if r.Value == nil {
			batch[22] |= 1 << 6 // the base timestamp is a delete horizon
			batch.Reseal()
		}
		if batch.Stamp(int64(offset), 0); int64(offset) >= from {
			batches = append(batches, batch...)
		}
	}
	return batches
}

func TestCompactionIsTimedFromWhenTheCleanerWakes(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec = filledSpec(spec, Compact)
		spec.Keys = Keys{Count: 100}
		cluster, cleaner := newMock(t, 1), &fakeCleaner{backoff: 300 * time.Millisecond}
		cleaner.attach(cluster)
		var opened time.Time
		var open time.Duration
		m := cluster.mustRun(t, spec, Hooks{WindowStart: func() { opened = time.Now() }, WindowEnd: func() { open = time.Since(opened) }})
		if m.Window <= 0 || m.Window > open-cleaner.backoff+time.Millisecond || m.Records != filledRecords {
			t.Errorf("%d records took %s of %s", m.Records, m.Window, open)
		}
	})
}

func TestCompactionThatLosesAKeyIsInvalid(t *testing.T) {
	t.Parallel()
	spec := filledSpec(pacedSpec(Raw), Compact)
	spec.Keys = Keys{Count: 100}
	cluster := newMock(t, 1)
	(&fakeCleaner{drop: "0000000007"}).attach(cluster)
	if m := cluster.run(t, spec, Hooks{}); !strings.Contains(m.Invalid, "lacks the last value of 1 keys") || m.Counts.Lost != 1 {
		t.Errorf("invalid is %q, with %+v", m.Invalid, m.Counts)
	}
}

func TestCompactNamesARefusedSwitch(t *testing.T) {
	t.Parallel()
	spec := filledSpec(pacedSpec(Raw), Compact)
	spec.Keys = Keys{Count: 100}
	cluster := newMock(t, 1)
	cluster.intercept(kmsg.IncrementalAlterConfigs, func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.IncrementalAlterConfigsResponse)
		response.Resources = []kmsg.IncrementalAlterConfigsResponseResource{
			{ResourceName: "a", ErrorCode: kerr.InvalidConfig.Code, ErrorMessage: new("the cleaner is off")},
		}
		return response, nil, true
	})
	if m := cluster.run(t, spec, Hooks{}); !strings.Contains(m.Invalid, "the cleaner is off") {
		t.Errorf("invalid is %q", m.Invalid)
	}
}

func TestCleanersSleepIsNotCompactionTime(t *testing.T) {
	const s = time.Second
	got := workingTime([]pass{
		{broker: 1, start: 16 * s, end: 18 * s}, {broker: 1, start: 15 * s, end: 17 * s}, // two threads
		{broker: 1, start: 33 * s, end: 34 * s}, // after another sleep
		{broker: 2, start: 15 * s, end: 16 * s},
	})
	if got != 5*s {
		t.Errorf("got %s, want 5s", got)
	}
}

func TestEvictionsBetweenPassesAreNotTimed(t *testing.T) {
	t.Parallel()
	for _, workload := range []Workload{Readback, Seek} {
		t.Run(string(workload), func(t *testing.T) {
			t.Parallel()
			spec := filledSpec(pacedSpec(Raw), workload)
			spec.Duration = time.Second
			var opened time.Time
			var open, evicting time.Duration
			var isUntimed bool
			var evictions int
			m := newMock(t, 2).mustRun(t, spec, Hooks{
				WindowStart: func() { opened = time.Now() },
				WindowEnd:   func() { open = time.Since(opened) },
				Untimed:     func() func() { isUntimed = true; return func() { isUntimed = false } },
				Evict: func() error {
					if opened.IsZero() {
						return nil
					}
					if evictions++; !isUntimed {
						t.Error("an eviction was on the clock")
					}
					began := time.Now()
					time.Sleep(20 * time.Millisecond)
					evicting += time.Since(began)
					return nil
				},
			})
			if evictions == 0 || m.Window > open-evicting {
				t.Errorf("%d evictions took %s of %s, and the window is %s", evictions, evicting, open, m.Window)
			}
		})
	}
}

func TestRecordsProducedBesideTheCleanerAreTimedAndKept(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec = filledSpec(spec, Compact)
		spec.Keys, spec.Rate = Keys{Count: 100}, 1000
		cluster := newMock(t, 1)
		(&fakeCleaner{backoff: 200 * time.Millisecond}).attach(cluster)
		m := cluster.mustRun(t, spec, Hooks{})
		beside := m.Counts.Sent - filledRecords
		if beside < 200 || m.Ack.TotalCount() != beside || m.Counts.Stored != m.Counts.Sent || m.Records != filledRecords {
			t.Errorf("%d records were sent beside the cleaner: %+v", beside, m)
		}
	})
}

func TestALossBesideTheCleanerIsCounted(t *testing.T) {
	t.Parallel()
	spec := filledSpec(pacedSpec(Raw), Compact)
	spec.Keys, spec.Rate = Keys{Count: 100}, 1000
	cluster := newMock(t, 1)
	(&fakeCleaner{backoff: 100 * time.Millisecond, drop: "0000000100"}).attach(cluster)
	if m := cluster.run(t, spec, Hooks{}); m.Counts.Lost != 1 {
		t.Errorf("invalid is %q, with %+v", m.Invalid, m.Counts)
	}
}
