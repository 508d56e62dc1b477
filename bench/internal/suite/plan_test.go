package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/highwater-log/highwater/bench/result"
)

// plan plans a suite file's text with flags, each of which is "--set x" or "--sweep x".
func plan(text string, flags ...string) (*Plan, error) {
	var sets, sweeps []string
	for _, flag := range flags {
		if name, value, _ := strings.Cut(flag, " "); name == "--set" {
			sets = append(sets, value)
		} else {
			sweeps = append(sweeps, value)
		}
	}
	layer, err := ParseFlags(sets, sweeps)
	if err != nil {
		return nil, err
	}
	var s Suite
	if text != "" {
		if s, err = Read(strings.NewReader(text), "s.yaml"); err != nil {
			return nil, err
		}
	}
	return NewPlan(s, layer)
}

func mustPlan(t *testing.T, text string, flags ...string) *Plan {
	t.Helper()
	p, err := plan(text, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const clean = `# A comment.
name: n
question: What does it cost?
settings:
  record.size: 1000
  enable.idempotence: false
  segment.bytes: 2000000
  linger.ms: 5
sweep:
  acks: [1, all]
  rate: [20000, max]
  target: [highwater, 127.0.0.1:9092]
`

func TestFilesAsPeopleSaveThemMeanTheSame(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	variants := []string{"\ufeff" + clean, utf16, "---\n" + clean + "\n\n", strings.TrimSpace(clean)}
	for _, change := range [][2]string{
		{"\n", "\r\n"}, {"\n", "  \n"}, {": ", ":\u00a0"}, {"all", "ALL"}, {"all", "-1"}, {"all", `"-1"`}, {"max", "MAX"},
		{"1000", "1kb"}, {"1000", "1 kB"}, {"1000", "'1000'"}, {"2000000", "2MB"}, {"false", "No"}, {"ms: 5", "ms: 5ms"},
		{"20000,", "20k,"}, {"20000,", "20_000,"}, {"20000,", `"20000",`}, {"20000,", "2e4,"}, {"20000,", "20000.0,"},
		{" [1, all]", "\n    - 1\n    - all"}, {"What does it cost?", ">\n  What does\n  it cost?"},
	} {
		variants = append(variants, strings.ReplaceAll(clean, change[0], change[1]))
	}
	want := mustPlan(t, clean).Manifest()
	for _, text := range variants {
		if diff := cmp.Diff(want, mustPlan(t, text).Manifest()); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestMistakesAreNamedWithTheirPlace(t *testing.T) {
	for _, c := range []struct{ text, flag, want string }{
		{"# c\r\nsettings:\r\n  min.insync.replica: 2\r\n", "", "s.yaml:3: min.insync.replica: unknown setting; the nearest is min.insync.replicas"},
		{"sweep:\n  acks:\n    - 1\n    - 2\n", "", `s.yaml:4: acks: "2" is not 0, 1 or all`},
		{"sweep:\n  acks: [all, -1]\n", "", "s.yaml:2: acks: the value all is listed twice"},
		{"sweep:\n  acks: []\n", "", "s.yaml:2: acks: no values"},
		{"sweep:\n  rate: [20,000]\n", "", `s.yaml:2: rate: "000" is not`},
		{"settings:\n  acks: [1, all]\n", "", "s.yaml:2: acks: expected one value, not a list"},
		{"settings:\n  acks:\n", "", `s.yaml:2: acks: "" is not`},
		{"settings:\n  acks: 1\n  acks: 0\n", "", "s.yaml:3: not valid YAML"},
		{"settings: {acks: 1}\nsweep: {acks: [0, 1]}\n", "", "s.yaml:2: acks: already given by s.yaml:1"},
		{"settings:\n  flush.ms: 1\n  log.flush.interval.ms: 2\n", "", "s.yaml:3: log.flush.interval.ms: already given by s.yaml:2"},
		{"settings:\n  min.insync.replicas: 0\n", "", "s.yaml:2: min.insync.replicas: \"0\" is not a whole number"},
		{"settings:\n  duration: 5\n", "", "s.yaml:2: duration: \"5\" is not a time with its unit"},
		{"settings:\n  acks: 1\n  enable.idempotence: true\n", "", "s.yaml:2 and s.yaml:3: enable.idempotence=true needs acks=all"},
		{"setings: {}\n", "", "the nearest is settings"},
		{"acks: 1\n", "", "s.yaml:1: acks: a setting belongs under settings or sweep"},
		{"# nothing\n", "", "s.yaml: the suite is empty"},
		{"- a\n- b\n", "", "s.yaml:1: a suite must consist of"},
		{"name: a\n---\nname: b\n", "", "s.yaml:3: a second YAML document"},
		{"settings:\n  acks: &a 1\n", "", "s.yaml:2: acks: YAML's anchors"},
		{strings.Repeat("#", maxFileBytes+1), "", "too large"},
		{"", "--set acks", "not of the form name=value"},
		{"", "--sweep acks=", "give its values as a,b,c"},
		{"", "--set brokers=2", "replication.factor=3 needs as many brokers"},
		{"sweep: {target: [highwater, kafka]}", "--set socket.sendfile=false", "write highwater:socket.sendfile"},
		{"settings: {target: kafka}", "--set ssl.key.password=x", "none may be a secret"},
		{"", "--set page.cache=evicted", "needs a backlog"},
		{"settings: {assignment: group}", "--set client=raw", "needs client=stock"},
		{"", "--set target=localhost", "is not highwater, kafka, chain, or the host:port"},
		{"", "--set log.dirs=/x", "the harness chooses this"},
		{"", "--set num.io.threads=2", "highwater lacks this Kafka setting"},
		{"", "--set redpanda:acks=1", "must be highwater, kafka or chain"},
		{"", "--set payload=absent.bin", "no such file"},
		{"sweep: {acks: [0, 1]}", "--set highwater:acks=1", "it would override the values swept by s.yaml:1"},
		{"settings: {socket.sendfile: false}", "--set target=localhost:9092", "s.yaml:1: socket.sendfile: a broker setting cannot be applied to localhost:9092"},
	} {
		var flags []string
		if c.flag != "" {
			flags = []string{c.flag}
		}
		if _, err := plan(c.text, flags...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q %s:\n got %v\nwant %s", c.text, c.flag, err, c.want)
		}
	}
}

func TestHugeSweepIsRefusedBeforeItIsExpanded(t *testing.T) {
	var values []string
	for i := range 900 {
		values = append(values, fmt.Sprint(100+i))
	}
	var flags []string
	for _, name := range []string{"rate", "seed", "record.size", "batch.size", "topics", "partitions", "backlog", "max.bytes"} {
		flags = append(flags, "--sweep "+name+"="+strings.Join(values, ","))
	}
	if _, err := plan("", flags...); err == nil || !strings.Contains(err.Error(), "limit of 1000 configurations") {
		t.Errorf("got %v", err)
	}
	if _, err := plan("", flags[0], "--set repeat=100"); err == nil || !strings.Contains(err.Error(), "90000 trials") {
		t.Errorf("got %v", err)
	}
}

func TestFlagsOverrideTheSuite(t *testing.T) {
	m := mustPlan(t, clean, "--set target=highwater", "--sweep acks=0,1", "--sweep record.size=1KiB, 100", "--set seed=2", "--set seed=3").Manifest()
	want := []result.Axis{
		{Name: "acks", Values: []string{"0", "1"}},
		{Name: "rate", Values: []string{"20000", "max"}},
		{Name: "record.size", Values: []string{"1024", "100"}},
	}
	if diff := cmp.Diff(want, m.Suite.Sweep); diff != "" || m.Seed != 3 {
		t.Errorf("seed %d\n%s", m.Seed, diff)
	}
	if got := m.Label(2); got != "acks=0 rate=20000 record.size=100" {
		t.Errorf("the second configuration is %s", got)
	}
}

func TestEveryHarnessSettingCanBeSwept(t *testing.T) {
	defaults := defaultConfig()
	for _, s := range settings {
		value := s.get(&defaults)
		m := mustPlan(t, "", fmt.Sprintf("--sweep %s=%q", s.name, value)).Manifest()
		if got := m.Configurations[0].Settings[s.name]; got != value || m.Label(1) != s.name+"="+value {
			t.Errorf("%s: swept %q, got %q in %q", s.name, value, got, m.Label(1))
		}
	}
}

func TestSettingsReachTheRightParty(t *testing.T) {
	c := mustPlan(t, `settings:
  compression.type: lz4
  topic.compression.type: zstd
  log.flush.interval.messages: 1
  broker.min.insync.replicas: 2
  broker.session.timeout.ms: 3s
  socket.sendfile: true
  highwater:socket.sendfile: false
  kafka:num.io.threads: 4
  kafka:warmup: 60s
`).Manifest().Configurations[0]
	wantTopic := map[string]string{"compression.type": "zstd", "flush.messages": "1"}
	wantBroker := map[string]string{"min.insync.replicas": "2", "broker.session.timeout.ms": "3000", "socket.sendfile": "false",
		"log.segment.delete.delay.ms": "100", "group.initial.rebalance.delay.ms": "0"}
	if diff := cmp.Diff(wantTopic, c.Topic) + cmp.Diff(wantBroker, c.Broker); diff != "" {
		t.Error(diff)
	}
	if c.Settings["compression.type"] != "lz4" || c.Settings["warmup"] != "1s" {
		t.Errorf("harness settings: %v", c.Settings)
	}
}

func TestOnlyBrokerSettingsAndShapeNeedAnotherCluster(t *testing.T) {
	for sweep, want := range map[string]int{
		"min.insync.replicas=1,2": 1, "log.segment.bytes=2MB,4MB": 1, "partitions=1,9": 1,
		"broker.min.insync.replicas=1,2": 2, "socket.sendfile=true,false": 2, "brokers=3,5": 2, "target=highwater,localhost:1": 2,
	} {
		clusters := map[string]bool{}
		for _, c := range mustPlan(t, "", "--sweep "+sweep, "--sweep acks=1,all").Configs {
			clusters[c.Cluster()] = true
		}
		if len(clusters) != want {
			t.Errorf("%s: %d clusters, want %d", sweep, len(clusters), want)
		}
	}
}

func TestEachRepeatIsAShuffleThatTheSeedFixes(t *testing.T) {
	order := mustPlan(t, clean).Order
	if !slices.Equal(order, mustPlan(t, clean).Order) || slices.Equal(order, mustPlan(t, clean, "--set seed=2").Order) {
		t.Error("the order must follow from the seed")
	}
	distinct := map[string]bool{}
	for repeat := 1; repeat <= 6; repeat++ {
		var configurations []int
		for _, slot := range order[8*(repeat-1) : 8*repeat] {
			if slot.Repeat == repeat {
				configurations = append(configurations, slot.Configuration)
			}
		}
		distinct[fmt.Sprint(configurations)] = true
		if slices.Sort(configurations); !slices.Equal(configurations, []int{1, 2, 3, 4, 5, 6, 7, 8}) {
			t.Errorf("repeat %d has configurations %v", repeat, configurations)
		}
	}
	if len(distinct) != 6 {
		t.Errorf("six repeats have only %d orders", len(distinct))
	}
}

func TestManifestNamesNoHostOrPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "it's.json")
	if err := os.WriteFile(path, []byte("{}"), 0o666); err != nil {
		t.Fatal(err)
	}
	p := mustPlan(t, "", "--set payload="+path, "--sweep target=kafka.example:9092,localhost:9092", `--sweep cleanup.policy="compact,delete",delete`)
	m := p.Manifest()
	if text := fmt.Sprint(m); strings.Contains(text, "kafka.example") || strings.Contains(text, filepath.Dir(path)) {
		t.Errorf("the manifest is %s", text)
	}
	const want = `highwater run --set 'payload=file:it'\''s.json' --sweep target=remote-1,localhost:9092 --sweep 'cleanup.policy="compact,delete",delete'`
	if m.Command != want {
		t.Errorf("got  %s\nwant %s", m.Command, want)
	}
	if c := p.Configs[0]; c.Target != "kafka.example:9092" || string(c.Spec(1).Payload.Sample) != "{}" {
		t.Errorf("the configuration has target %s and payload %q", c.Target, c.Spec(1).Payload.Sample)
	}
}

func TestDiskCoversEveryReplicaOfTheLargestTrial(t *testing.T) {
	const values = 3 * 100_000 * 1024 * 6
	if disk := mustPlan(t, "", "--sweep rate=1k,100k").Disk(); disk < values || disk > values*11/10+reserveBytes {
		t.Errorf("%d bytes for %d bytes of values", disk, values)
	}
	if disk := mustPlan(t, "", "--set target=localhost:9092").Disk(); disk != 0 {
		t.Errorf("%d bytes for a cluster that the run does not start", disk)
	}
}

func FuzzSuiteFile(f *testing.F) {
	f.Add(clean)
	f.Add("settings: {? [a]: b, <<: *c}\nsweep: !x\n")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "payload") {
			t.Skip("it would open a file")
		}
		if p, err := plan(text); err == nil && len(p.Manifest().Order) == 0 {
			t.Error("a plan with no trials")
		}
	})
}
