package failure

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

const manyPartitions = 3000

var logSize = flag.String("log-size", "1GB", "the log that BenchmarkCleanRestart writes to the temporary folder")

// report gives the median and the worst of the rounds, in place of a time per
// round that would include the setting up.
func report(b *testing.B, unit string, rounds []float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rounds), "median-"+unit)
	b.ReportMetric(slices.Max(rounds), "max-"+unit)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// BenchmarkFailover reports the longest gap in a partition's acknowledgements
// after kill -9 of a leader. The targets are 1 s, and 2 s for the controller.
func BenchmarkFailover(b *testing.B) {
	run := func(name string, choose func(localSite) int32) {
		b.Run(name, func(b *testing.B) {
			s := startSite(b, 3, 0)
			stream := s.startStream()
			var gaps []float64
			for b.Loop() {
				s.electPreferred(streamTopic) // every broker leads
				stream.advance()
				stream.takeLongestGap()
				victim := choose(s)
				s.kill(victim)
				stream.advance()
				gaps = append(gaps, milliseconds(stream.takeLongestGap()))
				s.restart(victim)
			}
			stream.verify()
			report(b, "gap-ms", gaps)
		})
	}
	run("leader", func(s localSite) int32 { return s.brokersBut(s.controller())[0] })
	run("leader-and-controller", func(s localSite) int32 { return s.controller() })
}

// BenchmarkNewLeaders kills a broker that leads 3,000 partitions, and reports
// when both others know the new leaders and those answer for every partition.
// That includes the fencing, from which the target is 2 s.
func BenchmarkNewLeaders(b *testing.B) {
	const topic = "many"
	s := startSite(b, 3, 0)
	victim := s.brokersBut(s.controller())[0]
	s.createLedBy(topic, append([]int32{victim}, s.brokersBut(victim)...))
	var times []float64
	for b.Loop() {
		s.electPreferred(topic)
		killed := time.Now()
		s.kill(victim)
		s.awaitReplaced(topic, victim)
		s.awaitEnds(topic, kgo.SeedBrokers(s.node(s.controller()).ClientAddress))
		times = append(times, milliseconds(time.Since(killed)))
		s.restart(victim)
	}
	report(b, "ms", times)
}

// createLedBy creates many partitions that all have the same replicas.
func (s site) createLedBy(name string, replicas []int32) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for index := range int32(manyPartitions) {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: index, Replicas: replicas})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	client := s.client()
	defer client.Close()
	reply, err := request.RequestWith(testkit.Bounded(s.t, patience), client)
	testkit.Must(s.t, err)
	testkit.Must(s.t, kerr.ErrorForCode(reply.Topics[0].ErrorCode))
}

// BenchmarkCleanRestart reports the time from launching a broker that was
// stopped cleanly until it has served its last record. The target is 1 s with
// -log-size 10GB.
func BenchmarkCleanRestart(b *testing.B) {
	const topic, recordBytes = "large", 900_000
	size, err := humanize.ParseBytes(*logSize)
	testkit.Must(b, err)
	s := startSite(b, 1, 0)
	s.createTopic(topic, 1)
	last := int64(size / recordBytes)
	s.fill(topic, last+1, make([]byte, recordBytes))

	var stops, starts []float64
	for b.Loop() {
		asked := time.Now()
		s.stop(1)
		stopped := time.Now()
		s.restart(1)
		reader := s.client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(last)}}))
		fetches := reader.PollFetches(testkit.Bounded(b, patience))
		stops, starts = append(stops, milliseconds(stopped.Sub(asked))), append(starts, milliseconds(time.Since(stopped)))
		reader.Close()
		if records := fetches.Records(); len(records) != 1 || records[0].Offset != last {
			b.Fatal(errors.Join(fmt.Errorf("read %d records, want the one at offset %d", len(records), last), fetches.Err()))
		}
	}
	report(b, "start-ms", starts)
	report(b, "stop-ms", stops)
}

func (s site) fill(topic string, records int64, value []byte) {
	client := s.client(kgo.MaxBufferedRecords(16), kgo.ProduceRequestTimeout(patience))
	defer client.Close()
	outcome := kgo.AbortingFirstErrPromise(client)
	for range records {
		client.Produce(s.t.Context(), &kgo.Record{Topic: topic, Value: value}, outcome.Promise())
	}
	testkit.Must(s.t, outcome.Err())
}
