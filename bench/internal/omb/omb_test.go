package omb

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
)

const (
	workloadText = `name: orders
topics: 2
partitionsPerTopic: 8
messageSize: 200
subscriptionsPerTopic: 3
consumerPerSubscription: 4
producersPerTopic: 5
producerRate: 20000
testDurationMinutes: 2
`
	driverText = `replicationFactor: 2
topicConfig: |
  flush.messages=1
commonConfig: |

  # The cluster
  bootstrap.servers=one.invalid:9092,two.invalid:9092
  linger.ms=7
  security.protocol=SASL_PLAINTEXT
  sasl.jaas.config=PlainLoginModule required \
    username="ann" password="hunter2";
producerConfig: |
  linger.ms=3
consumerConfig: |
  acks=0
  auto.offset.reset=earliest
`
)

// read translates the texts, as workloads/w.yaml and d.yaml beside a payload of 200 bytes.
func read(t *testing.T, workload, driver string, sets ...string) (*Import, error) {
	t.Helper()
	dir := t.TempDir()
	r := Request{Workload: filepath.Join(dir, "workloads", "w.yaml"), Driver: filepath.Join(dir, "d.yaml")}
	err := os.Mkdir(filepath.Dir(r.Workload), 0o700)
	for path, text := range map[string]string{r.Workload: workload, r.Driver: driver, filepath.Join(dir, "200.data"): strings.Repeat("x", 200)} {
		if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
	}
	if err == nil {
		r.Flags, err = suite.ParseFlags(sets, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	imported, err := Read(r)
	if err == nil {
		_, err = suite.NewPlan(imported.Suite, r.Flags)
	}
	return imported, err
}

func mustRead(t *testing.T, workload, driver string, sets ...string) *Import {
	t.Helper()
	imported, err := read(t, workload, driver, sets...)
	if err != nil {
		t.Fatal(err)
	}
	return imported
}

// with replaces or adds lines of the workload.
func with(lines ...string) string {
	text := strings.Split(strings.TrimSpace(workloadText), "\n")
	for _, line := range lines {
		key, _, _ := strings.Cut(line, ":")
		text = append(slices.DeleteFunc(text, func(old string) bool { return strings.HasPrefix(old, key+":") }), line)
	}
	return strings.Join(text, "\n")
}

func (i *Import) settings() (pairs []string) {
	for _, e := range i.Suite.Settings {
		pairs = append(pairs, e.Name+"="+filepath.Base(e.Value))
	}
	return pairs
}

func TestKeysBecomeSettings(t *testing.T) {
	for _, c := range []struct {
		lines, sets  []string
		want, absent string
	}{
		{want: `topics=2 partitions=8 record.size=200 subscriptions=3 consumers=4 producers=5 assignment=group rate=20000 duration=2m0s
			warmup=1m0s repeat=1 replication.factor=2 topic.flush.messages=1 linger.ms=3 enable.idempotence=true`, absent: "acks target max.bytes"},
		{lines: []string{"producerRate: 10000000"}, want: "rate=max max.bytes=1125899906842624"},
		{lines: []string{"producerRate: 10000000"}, sets: []string{"duration=5s"}, want: "rate=max", absent: "max.bytes duration"},
		{lines: []string{"subscriptionsPerTopic: 0"}, want: "consumers=0", absent: "assignment"},
		{lines: []string{"keyDistributor: RANDOM_NANO", "warmupDurationMinutes: 0.5"}, want: "keys=uniform:10000 warmup=30s"},
		{lines: []string{"payloadFile: 200.data"}, want: "payload=200.data"},
		{lines: []string{"payloadFile: gone", "useRandomizedPayloads: true", "randomBytesRatio: 0.25"}, want: "payload=4x"},
		{lines: []string{"consumerBacklogSizeGB: 2", "consumerOnly: true"}, want: "backlog=2147483648 workload=readback", absent: "rate"},
		{lines: []string{"topics: 0", "existingTopicList:\n- a\n- b\n- c", "sampleRateMillis: 100"}, want: "topics=3"},
		{sets: []string{"acks=1"}, want: "enable.idempotence=false"},
		{sets: []string{"client=raw", "log.flush.interval.messages=9"}, absent: "assignment topic.flush.messages"},
		{sets: []string{"kafka:partitions=1"}, want: "partitions=8"},
	} {
		got := mustRead(t, with(c.lines...), driverText, c.sets...).settings()
		for want := range strings.FieldsSeq(c.want) {
			if !slices.Contains(got, want) {
				t.Errorf("%v %v: no %s in %v", c.lines, c.sets, want, got)
			}
		}
		for name := range strings.FieldsSeq(c.absent) {
			if slices.ContainsFunc(got, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }) {
				t.Errorf("%v %v: %s is in %v", c.lines, c.sets, name, got)
			}
		}
	}
}

func TestARateOfZeroIsASearchUnlessAFlagGivesOne(t *testing.T) {
	zero := with("producerRate: 0")
	if !mustRead(t, zero, driverText).Search || mustRead(t, zero, driverText, "rate=5").Search || mustRead(t, workloadText, driverText).Search {
		t.Error("the wrong one is a search")
	}
}

func TestEveryKeyHasAFate(t *testing.T) {
	everything := with("payloadFile: 200.data", "useRandomizedPayloads: false", "randomBytesRatio: 1", "randomizedPayloadPoolSize: 9",
		"keyDistributor: NO_KEY", "consumerBacklogSizeGB: 0", "backlogDrainRatio: 0.5", "warmupDurationMinutes: 0", "sampleRateMillis: 5",
		"existingTopicList: [a]", "existingProduceTopicList: []", "existingConsumeTopicList:", "consumerOnly: false")
	keys := mustRead(t, everything, driverText+"name: x\nreset: true\nrequestsPerTransaction: 5\n", "partitions=1").Keys
	fates := map[string]result.Fate{}
	for _, k := range keys {
		if fates[k.Place+" "+k.Name] = k.Fate; k.Fate == "" || k.Effect == "" {
			t.Errorf("%+v", k)
		}
	}
	for name := range workloadKeys {
		if !slices.ContainsFunc(keys, func(k result.OMBKey) bool { return k.Name == name }) {
			t.Errorf("%s is not listed", name)
		}
	}
	for key, want := range map[string]result.Fate{
		"w.yaml:2 topics":                         result.Honoured,
		"w.yaml:3 partitionsPerTopic":             result.Overridden,
		"d.yaml:3 topicConfig/flush.messages":     result.Honoured,
		"d.yaml:7 commonConfig/bootstrap.servers": result.Overridden,
		"d.yaml:8 commonConfig/linger.ms":         result.Overridden,
		"d.yaml:13 producerConfig/linger.ms":      result.Honoured,
		"d.yaml:15 consumerConfig/acks":           result.WithoutEffect,
		"d.yaml:18 reset":                         result.WithoutEffect,
		"default enable.idempotence":              result.Honoured,
	} {
		if fates[key] != want {
			t.Errorf("%s is %q, want %s", key, fates[key], want)
		}
	}
}

func TestCredentialsGoOnlyToTheDriversServersAndAreNeverListed(t *testing.T) {
	for target, want := range map[string]int{"highwater": 0, "other.invalid:9092": 0, "TWO.invalid:9092": 2} {
		imported := mustRead(t, workloadText, driverText, "target="+target)
		if len(imported.Security) != want {
			t.Errorf("%s is given %d security settings", target, len(imported.Security))
		}
		if listed := fmt.Sprint(imported.Keys, imported.Suite); strings.Contains(listed, "hunter2") || strings.Contains(listed, ".invalid") {
			t.Errorf("%s: %s", target, listed)
		}
	}
}

func TestAMistakeIsNamedWithItsPlaceAndNoSecret(t *testing.T) {
	driver := func(old, new string) string { return strings.Replace(driverText, old, new, 1) }
	for _, c := range []struct{ workload, driver, place, cause string }{
		{with("producersRate: 5"), driverText, "w.yaml:10: producersRate", "the nearest is producerRate"},
		{with("keyDistributor: NO_KEYS"), driverText, "w.yaml:10: keyDistributor", "the nearest is NO_KEY"},
		{with("producerRate: 20,000"), driverText, "w.yaml:9: producerRate", "not a number"},
		{with("messageSize: 8"), driverText, "w.yaml:9: messageSize", "from 16 B"},
		{with("messageSize: 100", "payloadFile: 200.data"), driverText, "w.yaml:10: payloadFile", "has 200 bytes"},
		{with("payloadFile: gone"), driverText, "w.yaml:10: payloadFile", "--set payload=random"},
		{with("topics:"), driverText, "w.yaml: topics", "is missing"},
		{driverText, workloadText, "w.yaml:1: replicationFactor", "--omb-driver"},
		{workloadText, driver("flush.messages", "flush.mesages"), "d.yaml:3: flush.mesages", "the nearest is flush.messages"},
		{workloadText, driver("linger.ms=3", "ack=1"), "d.yaml:13: ack", "the nearest is acks"},
		{workloadText, driver("linger.ms=7", "linger.ms=soon"), "d.yaml:8: linger.ms", "not milliseconds"},
		{workloadText, driver("earliest", "earlist"), "d.yaml:16: auto.offset.reset", "the nearest is earliest"},
		{workloadText, driver("linger.ms=3", "acks=1\n  enable.idempotence=true"), "d.yaml:14", "needs acks=all"},
		{workloadText, driverText + "driverClass: io.openmessaging.benchmark.driver.pulsar.PulsarBenchmarkDriver", "d.yaml:17", "Kafka's protocol"},
		{workloadText, driver(`\`+"\n    username=\"ann\" password=", "password=\n    "), "d.yaml:11", "does not start with"},
		{workloadText, driver("linger.ms=3", `acks=1 ssl.key.password=hunter2`), "d.yaml:13: acks", "runs into"},
		{workloadText, driver("hunter2", `\uhunter2`), "d.yaml:10", "backslash"},
	} {
		_, err := read(t, c.workload, c.driver)
		if text := fmt.Sprint(err); !strings.Contains(text, c.place) || !strings.Contains(text, c.cause) || strings.Contains(text, "hunter2") {
			t.Errorf("got %v\nwant %s ... %s", err, c.place, c.cause)
		}
	}
}

func TestFilesAsPeopleSaveThemMeanTheSame(t *testing.T) {
	want := mustRead(t, workloadText, driverText).Keys
	for name, change := range map[string]func(string) string{
		"Windows line ends": strings.NewReplacer("\n", "\r\n").Replace,
		"byte order mark":   func(text string) string { return "\ufeff" + text },
		"no last line end":  strings.TrimSpace,
		"spaces":            strings.NewReplacer("linger.ms=", "linger.ms = ", "=1\n", "=1  \n", "topics: 2", "topics :\u00a02 # two").Replace,
		"numbers":           strings.NewReplacer("20000", "20k", "200", `"200"`, "Minutes: 2", "Minutes: 2.0").Replace,
		"stripped blocks":   strings.NewReplacer(": |", ": |-").Replace,
	} {
		if got := mustRead(t, change(workloadText), change(driverText)).Keys; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got\n%v, want\n%v", name, got, want)
		}
	}
}
