package load

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func filledSpec(spec Spec, workload Workload) Spec {
	spec.Workload, spec.Rate, spec.Backlog = workload, 0, 500_000
	return spec
}

const filledRecords = 5000

func TestReadbackTimesEverySubscriptionReadingTheWholeLog(t *testing.T) {
	forBothClients(t, func(t *testing.T, spec Spec) {
		spec = filledSpec(spec, Readback)
		spec.Consumers, spec.Subscriptions = 2, 2
		m := newMock(t, 3).mustRun(t, spec, Hooks{})
		want := Counts{Sent: filledRecords, Acked: filledRecords, Stored: filledRecords, Received: 2 * filledRecords}
		if m.Counts != want || m.Records != 2*filledRecords || m.Ack != nil || m.EndToEnd != nil {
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
