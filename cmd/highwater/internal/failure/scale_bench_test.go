package failure

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"testing"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

const (
	idleTopic, busyTopic = "idle", "busy"
	connectionsPerBroker = 1000
)

// startCrowded starts three brokers that hold many idle partitions and connections.
func startCrowded(b *testing.B) localSite {
	s := startSite(b, 3, 0)
	s.createTopic(idleTopic, manyPartitions)
	greeting := kmsg.NewRequestFormatter().AppendRequest(nil, &kmsg.ApiVersionsRequest{}, 0)
	for _, id := range s.brokersBut() {
		for _, conn := range s.connect(id, connectionsPerBroker) {
			var size uint32
			testkit.Must(b, conn.SetDeadline(time.Now().Add(patience)))
			_, err := conn.Write(greeting)
			testkit.Must(b, err)
			testkit.Must(b, binary.Read(conn, binary.BigEndian, &size))
			_, err = io.CopyN(io.Discard, conn, int64(size))
			testkit.Must(b, err)
		}
	}
	return s
}

// watchIdle starts a consumer of all the idle partitions, and returns once it
// has read a record from each.
func (s site) watchIdle() {
	client := s.client(kgo.ConsumeTopics(idleTopic), kgo.ProduceRequestTimeout(patience))
	s.t.Cleanup(client.Close)
	var records []*kgo.Record
	for index := range int32(manyPartitions) {
		records = append(records, &kgo.Record{Topic: idleTopic, Partition: index})
	}
	ctx := testkit.Bounded(s.t, patience)
	testkit.Must(s.t, client.ProduceSync(ctx, records...).FirstErr())
	for read := 0; read < manyPartitions; {
		fetches := client.PollFetches(ctx)
		testkit.Must(s.t, fetches.Err())
		read += fetches.NumRecords()
	}
	s.background(func(ctx context.Context) {
		for ctx.Err() == nil {
			client.PollFetches(ctx)
		}
	})
}

// BenchmarkIdle reports the busiest broker's share of a core, with 3,000
// partitions of three replicas and 1,000 connections to each of three brokers.
// The target is 5%.
func BenchmarkIdle(b *testing.B) {
	const round = 2 * time.Second
	run := func(name string, prepare func(site)) {
		b.Run(name, func(b *testing.B) {
			s := startCrowded(b)
			prepare(s.site)
			var shares []float64
			for b.Loop() {
				before := s.cpuSeconds()
				time.Sleep(round)
				used := s.cpuSeconds()
				for i := range used {
					used[i] -= before[i]
				}
				shares = append(shares, 100*slices.Max(used)/round.Seconds())
			}
			report(b, "%core", shares)
		})
	}
	run("alone", func(site) {})
	run("with-consumer", site.watchIdle)
}

func (s localSite) cpuSeconds() (used []float64) {
	for _, n := range s.Nodes() {
		times, err := (&ps.Process{Pid: int32(n.PID)}).Times()
		testkit.Must(s.t, err)
		used = append(used, times.User+times.System)
	}
	return used
}

// BenchmarkBusyAmongIdle reports one partition's acks=all throughput on the
// cluster of BenchmarkIdle/with-consumer, as a share of that on an empty
// cluster. The target is 0.8. The two take turns and both run throughout, so
// the first one's idle work, which BenchmarkIdle measures, weighs on both.
func BenchmarkBusyAmongIdle(b *testing.B) {
	empty, crowded := startSite(b, 3, 0), startCrowded(b)
	crowded.watchIdle()
	for _, s := range []localSite{empty, crowded} {
		s.createTopic(busyTopic, 1, "min.insync.replicas=2")
	}
	run := func(name string, inFlight int) {
		b.Run(name, func(b *testing.B) {
			var onEmpty, onCrowded, ratios []float64
			for b.Loop() {
				// This order cancels a steady drift.
				e1, c1, c2, e2 := empty.flood(b, inFlight), crowded.flood(b, inFlight), crowded.flood(b, inFlight), empty.flood(b, inFlight)
				onEmpty, onCrowded, ratios = append(onEmpty, e1, e2), append(onCrowded, c1, c2), append(ratios, (c1+c2)/(e1+e2))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(onEmpty), "empty-records/s")
			b.ReportMetric(median(onCrowded), "crowded-records/s")
			b.ReportMetric(median(ratios), "median-ratio")
			b.ReportMetric(slices.Min(ratios), "min-ratio")
		})
	}
	run("one-at-a-time", 1)
	run("16KiB-batches", 1000)
}

// flood writes 1 KiB records to the busy partition for a moment, and returns
// how many were acknowledged per second.
func (s site) flood(b *testing.B, inFlight int) float64 {
	const length = 400 * time.Millisecond
	client := s.client(kgo.MaxBufferedRecords(inFlight), kgo.ProducerBatchMaxBytes(16<<10), kgo.DefaultProduceTopic(busyTopic))
	defer client.Close()
	ctx, value := testkit.Bounded(b, patience), make([]byte, 1<<10)
	testkit.Must(b, client.ProduceSync(ctx, kgo.SliceRecord(value)).FirstErr()) // connects
	outcome := kgo.AbortingFirstErrPromise(client)
	start, sent := time.Now(), 0
	for ; time.Since(start) < length; sent++ {
		client.Produce(ctx, kgo.SliceRecord(value), outcome.Promise())
	}
	testkit.Must(b, outcome.Err())
	return float64(sent) / time.Since(start).Seconds()
}
