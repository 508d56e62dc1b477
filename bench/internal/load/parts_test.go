package load

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

func TestArrivalsAreEvenOrPoisson(t *testing.T) {
	const records = 100_000
	for arrivals, wantSpread := range map[Arrivals]float64{Even: 0, Poisson: 1} {
		s := newSchedule(Spec{Rate: 5000, Arrivals: arrivals, Seed: 1}, 0)
		var squares float64
		for range records {
			before := s.due()
			s.advance()
			squares += math.Pow((s.due()-before).Seconds()*5000-1, 2)
		}
		rate, spread := records/s.due().Seconds(), math.Sqrt(squares/records)
		if math.Abs(rate-5000) > 50 || math.Abs(spread-wantSpread) > 0.02 {
			t.Errorf("%s: %.0f records/s, with gaps that deviate by %.3f of their mean", arrivals, rate, spread)
		}
	}
}

func TestLongLatenciesAreKept(t *testing.T) {
	h := newHistogram()
	for _, latency := range []time.Duration{67 * time.Second, time.Hour} {
		recordLatency(h, latency, 1)
		if !h.ValuesAreEquivalent(h.Max(), int64(latency)) {
			t.Errorf("%s was kept as %s", latency, time.Duration(h.Max()))
		}
	}
	recordLatency(h, math.MaxInt64, 1)
	recordLatency(h, -1, 1)
	if h.TotalCount() != 4 {
		t.Errorf("kept %d of 4", h.TotalCount())
	}
}

func TestLateSampleCarriesItsRealLength(t *testing.T) {
	tally := newTally()
	tally.sample(time.Second)
	tally.acked(&partition{}, 2*time.Second, []run{{count: 2000}})
	tally.sample(3 * time.Second)
	if s := tally.timeline[1]; s.Elapsed != 2*time.Second || s.Acked != 2000 || s.AckMax != 2*time.Second {
		t.Errorf("got %+v", s)
	}
}

func TestGeneratorBoundIsMarked(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		cpu, busiest, lateness time.Duration
		shared, want           bool
	}{
		"idle":                       {cpu: 200 * ms, lateness: ms / 50},
		"late":                       {cpu: 200 * ms, lateness: 5 * ms, want: true},
		"one goroutine at its limit": {cpu: 1000 * ms, busiest: 950 * ms, want: true},
		"most of its own machine":    {cpu: 2400 * ms},
		"all of its own machine":     {cpu: 3800 * ms, want: true},
		"most of a shared machine":   {cpu: 2400 * ms, shared: true, want: true},
	} {
		m := &Measurement{Window: time.Second, GeneratorCPU: c.cpu, Lateness: newHistogram()}
		recordLatency(m.Lateness, c.lateness, 1)
		if got := generatorBound(m, c.busiest, 4, c.shared); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestKeysGoWhereJavaSendsThem(t *testing.T) {
	spec := DefaultSpec()
	spec.Keys = Keys{Count: 1000, Zipf: true}
	r := newRouter(spec, 7, 0, rand.New(rand.NewPCG(1, 1)))
	homes, drawn := map[int64]int{}, map[int64]int{}
	for range 20_000 {
		partition, key := r.next()
		if home, ok := homes[key]; ok && home != partition || key >= 1000 {
			t.Fatalf("key %d went to partitions %d and %d", key, home, partition)
		}
		homes[key] = partition
		drawn[key]++
	}
	if drawn[0] < 5*drawn[9] {
		t.Errorf("the first key was drawn %d times and the tenth %d", drawn[0], drawn[9])
	}
	// From Utils.murmur2 of Kafka 4.4.0.
	for key, want := range []int{2, 3, 6, 0, 1, 1} {
		if homes[int64(key)] != want {
			t.Errorf("key %d went to partition %d, want %d", key, homes[int64(key)], want)
		}
	}
}

func TestPatchedRequestsHoldValidBatches(t *testing.T) {
	rules := record.Rules{MaxBatchBytes: 1 << 20, MaxDecodedBytes: 1 << 20, AllowZstd: true, MaxBefore: math.MaxInt64, MaxAfter: math.MaxInt64}
	for _, size := range []int{MinRecordSize, 47, 57, 64, 1024, 8180, 20_000} {
		for _, codec := range []record.Codec{record.None, record.LZ4} {
			spec := DefaultSpec()
			spec.RecordSize, spec.Compression, spec.Keys = size, codec, Keys{Count: 100}
			e := newEncoder(spec, &partition{topic: "a", index: 2}, newFiller(spec))
			for _, count := range []int{e.perBatch, 1, (e.perBatch + 1) / 2} {
				sent := run{identity: identity{due: time.Hour, sequence: 1 << 40, producer: 1023, phase: measured}, count: int64(count), key: 42}
				wire, _, _ := e.encode(0, []run{sent}, 1000)
				request := kmsg.ProduceRequest{Version: produceVersion}
				if err := request.ReadFrom(wire[14+len(clientID):]); err != nil {
					t.Fatal(err)
				}
				batch, err := record.Validate(request.Topics[0].Partitions[0].Records, rules)
				if err != nil || count > 1 && codec == record.None && len(batch) > spec.BatchSize {
					t.Fatalf("%d records of %d bytes under %s: %d bytes, %v", count, size, codec, len(batch), err)
				}
				got := run{identity: sent.identity, key: sent.key}
				for r, err := range batch.Records(1 << 20) {
					if err == nil && string(r.Key) == "0000000042" && len(r.Value) == size {
						got.absorb(identityOf(r.Value))
					}
				}
				if got != sent {
					t.Errorf("%d bytes under %s: read %+v, want %+v", size, codec, got, sent)
				}
			}
		}
	}
}

func TestRandomPayloadCostsNothingPerRequest(t *testing.T) {
	spec := DefaultSpec()
	e := newEncoder(spec, &partition{topic: "a"}, newFiller(spec))
	runs := []run{{count: int64(e.perBatch)}}
	e.encode(0, runs, 0)
	cursor := e.filler.cursor
	if allocations := testing.AllocsPerRun(100, func() { e.encode(0, runs, 0) }); allocations > 0 || e.filler.cursor != cursor {
		t.Errorf("a request took %g allocations and %d bytes of payload", allocations, e.filler.cursor-cursor)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*Spec){
		"record.size is 8":    func(s *Spec) { s.RecordSize = 8 },
		"producers is 0":      func(s *Spec) { s.Producers = 0 },
		"rate is NaN":         func(s *Spec) { s.Rate = math.NaN() },
		`client is "java"`:    func(s *Spec) { s.Client = "java" },
		"needs acks=all":      func(s *Spec) { s.Idempotent, s.Acks = true, AcksLeader },
		"compact needs keys":  func(s *Spec) { s.Workload = Compact },
		"at least one consum": func(s *Spec) { s.Workload, s.Consumers = Seek, 0 },
	} {
		spec := DefaultSpec()
		change(&spec)
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for text, valid := range map[string]bool{"none": true, "uniform:10": true, "zipf:1": true, "zipf:0": false, "uniform": false, "normal:5": false} {
		if keys, err := ParseKeys(text); (err == nil) != valid || valid && keys.String() != text {
			t.Errorf("%q gave %v, %v", text, keys, err)
		}
	}
}

func BenchmarkEncodeRequest(b *testing.B) {
	spec := DefaultSpec()
	e := newEncoder(spec, &partition{topic: "a"}, newFiller(spec))
	runs := []run{{count: int64(e.perBatch)}}
	b.SetBytes(int64(e.perBatch * spec.RecordSize))
	for b.Loop() {
		e.encode(0, runs, 0)
	}
}
