package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/result"
)

func TestDefaultRunKeepsToItsBudget(t *testing.T) {
	e, err := Prepare(Options{})
	if err != nil {
		t.Fatal(err)
	}
	if trials := len(e.plan.Order); trials != 2*3*3*6 {
		t.Errorf("%d trials", trials)
	}
	if e.plan.Time() > 210*time.Second || e.plan.Disk() > 8e9 || !strings.Contains(e.size(), "on 1 cluster:") {
		t.Error(e.size())
	}
}

func TestEveryBuiltinSuitePlansAndAsksAQuestion(t *testing.T) {
	suites, err := Builtins()
	if err != nil || len(suites) == 0 {
		t.Fatalf("%d suites: %v", len(suites), err)
	}
	for _, s := range suites {
		if !strings.HasSuffix(s.Question, "?") {
			t.Errorf("%s asks %q", s.Name, s.Question)
		}
	}
}

func TestFiguresThatDoNotExistAreAbsent(t *testing.T) {
	few := hdrhistogram.New(1, 1e9, 3)
	if err := few.RecordValues(2000, 50); err != nil {
		t.Fatal(err)
	}
	o := observation{Measurement: load.Measurement{
		Window: 2 * time.Second, Records: 4000, Bytes: 4e6, Counts: load.Counts{Sent: 4000, Unknown: 4000}, EndToEnd: few,
	}}
	spec := load.DefaultSpec()
	spec.Acks = load.AcksNone
	f := o.figures(spec)
	for _, metric := range []result.Metric{result.Acked, result.AckP50, result.AckMax, result.EndToEndP99, result.BrokerCPUPerGB, result.Unavailable} {
		if v, ok := f[metric]; ok {
			t.Errorf("%s is %v", metric, v)
		}
	}
	o.brokerCPU = new(20 * time.Millisecond)
	f = o.figures(spec)
	for metric, want := range map[result.Metric]float64{
		result.MBPerSecond: 2, result.RecordsPerSecond: 2000, result.EndToEndP50: 2, result.BrokerCPUPerGB: 5, result.Lost: 0,
	} {
		if got, ok := f[metric]; !ok || got != want {
			t.Errorf("%s is %v, want %v", metric, got, want)
		}
	}
}

func TestOnlyWhatTheSettingsForbidSpoilsATrial(t *testing.T) {
	for name, c := range map[string]struct {
		counts load.Counts
		set    []string
		broken bool
	}{
		"acknowledged and lost":     {load.Counts{Lost: 1}, []string{"acks=1"}, true},
		"lost with no retention":    {load.Counts{Lost: 1}, []string{"retention.ms=-1"}, true},
		"lost at acks=0":            {load.Counts{Lost: 1}, []string{"acks=0"}, false},
		"lost before any retention": {load.Counts{Lost: 1}, []string{"retention.bytes=1"}, true},
		"retried":                   {load.Counts{Duplicated: 1}, []string{"acks=all"}, false},
		"duplicated but idempotent": {load.Counts{Duplicated: 1}, []string{"enable.idempotence=true"}, true},
	} {
		e, err := Prepare(Options{Set: c.set})
		if err != nil {
			t.Fatal(err)
		}
		o := observation{Measurement: load.Measurement{Counts: c.counts}}
		if got := o.brokenPromise(&e.plan.Configs[0]); (got != "") != c.broken {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestOnlyRetentionOrCompactionExcusesAGapInTheLog(t *testing.T) {
	for set, excused := range map[string]bool{
		"acks=all": false, "retention.ms=-1": false,
		"retention.bytes=1": true, "log.retention.minutes=1": true, "target=localhost:9092": true,
	} {
		e, err := Prepare(Options{Set: []string{set}})
		if err != nil {
			t.Fatal(err)
		}
		o := observation{Measurement: load.Measurement{Removed: 5}}
		if got := o.brokenPromise(&e.plan.Configs[0]); (got == "") != excused {
			t.Errorf("%s: got %q", set, got)
		}
	}
}

func TestNotesNameNoHostOrPath(t *testing.T) {
	for text, want := range map[string]string{
		"open /scratch/x/cluster-1/node-1/a.log: full":       "open cluster-1/node-1/a.log: full",
		"exec /home/ann/bin/highwater:\n\tdenied":            "exec .../highwater: denied",
		"dial tcp 192.0.2.7:9092 and kafka.example:9092":     "dial tcp (address) and (address)",
		"lookup kafka.example: no such host":                 "(address): no such host",
		"dial tcp 127.0.0.1:9092: refused after 5 records/s": "dial tcp 127.0.0.1:9092: refused after 5 records/s",
	} {
		if got := anonymize(text, "/scratch/x"); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestADamagedClaimMatchesNoTopics(t *testing.T) {
	dir := t.TempDir()
	ours := newClaim(nil)
	if err := ours.write(dir); err != nil || readClaim(dir).TopicPrefix != ours.TopicPrefix {
		t.Fatalf("a good claim was not read back: %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, claimFile), []byte(`{"Targets":["localhost:9092"]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := readClaim(dir); len(got.Targets) != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAGeneratorThatCrowdsTheBrokersIsMarked(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		generator, brokers time.Duration
		want               bool
	}{
		"two fifths of a full machine": {800 * ms, 1150 * ms, true},
		"a fifth of a full machine":    {400 * ms, 1550 * ms, false},
		"two fifths, with room":        {400 * ms, 600 * ms, false},
	} {
		o := observation{Measurement: load.Measurement{Window: time.Second, GeneratorCPU: c.generator}, brokerCPU: &c.brokers, cores: 2, flatOut: true}
		if got := o.marks(); (len(got) == 1) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
