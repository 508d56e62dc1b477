package suite

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/highwater-log/highwater/bench/result"
)

const inParts = `settings: {rate: 5000, repeat: 2}
sweep: {target: [kafka, highwater]}
predictions:
  - claim: It is so.
    checks:
      - {figure: lost, where: {part: loss, acks: [0, -1], rate: 5k}, is: "= 0"}
      - {figure: mb_per_s, where: {part: loss}, over: {target: kafka}, is: ">= 10"}
      - {figure: mb_per_s, where: {replication.commit: majority}, over: {part: loss}, is: "0.8 to 1.25"}
      - {figure: received, per: acked, where: {replication.commit: isr, target: highwater}, is: "= 1"}
parts:
  - name: loss
    settings: {partitions: 1}
    sweep: {acks: [0, all]}
    faults: ["2s: kill leader"]
    figures: [lost, unavailable_ms]
  - name: majority
    only: highwater
    settings: {replication.commit: majority, repeat: 3}
    sweep: {min.insync.replicas: [1, 2]}
`

func labels(m result.Manifest) (all []string) {
	for i := range m.Configurations {
		all = append(all, m.Label(i+1))
	}
	return all
}

func cases(m result.Manifest) (all [][]result.Case) {
	for _, c := range m.Suite.Predictions[0].Checks {
		all = append(all, c.Cases)
	}
	return all
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func planOfParts(t *testing.T, parts ...string) (*Plan, error) {
	t.Helper()
	s, err := Read(strings.NewReader(inParts), "s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return NewPlan(s, Layer{}, parts...)
}

func TestPartsFollowOneAnotherEachWithItsOwnAxes(t *testing.T) {
	p := mustPlan(t, inParts)
	m := p.Manifest()
	same(t, labels(m), []string{
		"part=loss target=kafka acks=0", "part=loss target=kafka acks=all",
		"part=loss target=highwater acks=0", "part=loss target=highwater acks=all",
		"part=majority target=highwater min.insync.replicas=1", "part=majority target=highwater min.insync.replicas=2",
	})
	same(t, m.Configurations[0].Values, []string{"loss", "kafka", "0", ""})
	same(t, m.Configurations[5].Values, []string{"majority", "highwater", "all", "2"})
	same(t, []int{len(p.Order), p.Configs[0].Partitions, len(p.Configs[0].Faults), p.Configs[5].Partitions, len(p.Configs[5].Faults)}, []int{14, 1, 1, 3, 0})
	same(t, p.LeftOut(), []string{"part majority runs only on highwater, and is left out on other targets"})
}

func TestFlagsOverrideEveryPart(t *testing.T) {
	p := mustPlan(t, inParts, "--set acks=1", "--set repeat=1", "--set target=highwater")
	same(t, labels(p.Manifest()), []string{"part=loss", "part=majority min.insync.replicas=1", "part=majority min.insync.replicas=2"})
	same(t, len(p.Order), 3)
	same(t, p.Manifest().Command, "highwater run ./s.yaml --set acks=1 --set repeat=1 --set target=highwater")
	same(t, labels(mustPlan(t, inParts, "--set target=kafka").Manifest()), []string{"part=loss acks=0", "part=loss acks=all"})
}

func TestChecksFindTheirConfigurationsAndPartners(t *testing.T) {
	same(t, cases(mustPlan(t, inParts).Manifest()), [][]result.Case{
		{{Configuration: 1}, {Configuration: 2}, {Configuration: 3}, {Configuration: 4}},
		{{Configuration: 3, Partner: 1}, {Configuration: 4, Partner: 2}},
		{{Configuration: 5, Partner: 4}, {Configuration: 6, Partner: 4}},
		{{Configuration: 3}, {Configuration: 4}},
	})
}

func TestPartRunsOnlyThatPartAndLeavesOtherChecksWithoutCases(t *testing.T) {
	p, err := planOfParts(t, "majority")
	if err != nil {
		t.Fatal(err)
	}
	same(t, cases(p.Manifest()), [][]result.Case{{}, {}, {{Configuration: 1}, {Configuration: 2}}, {}})
	same(t, p.Manifest().Command, "highwater run ./s.yaml --part majority")
	if _, err := planOfParts(t, "los"); err == nil || !strings.Contains(err.Error(), "the nearest is loss") {
		t.Errorf("a misspelt part: %v", err)
	}
}

func TestAPartsNameIsOneWordInTheCommand(t *testing.T) {
	p, err := NewPlan(Suite{file: "s.yaml", Parts: []Part{{Name: "größer; $x"}}}, Layer{}, "größer; $x")
	if err != nil {
		t.Fatal(err)
	}
	same(t, p.Manifest().Command, "highwater run ./s.yaml --part 'größer; $x'")
}

func TestARunOfPartsIsPlannedAgainFromItsManifest(t *testing.T) {
	const remote = "kafka.invalid:9092"
	remotely := "sweep: {target: [highwater, '" + remote + "']}\nparts: [{name: a}, {name: b, settings: {acks: 1}}]\n" +
		"predictions: [{claim: c, checks: [{figure: lost, over: {target: '" + remote + "'}, is: '= 1'}]}]"
	for text, remotes := range map[string][]string{inParts: nil, remotely: {remote}} {
		m := mustPlan(t, text).Manifest()
		stored, err := json.Marshal(m)
		if err != nil || strings.Contains(string(stored), "invalid") {
			t.Fatalf("%v: %s", err, stored)
		}
		var read result.Manifest
		if err := json.Unmarshal(stored, &read); err != nil {
			t.Fatal(err)
		}
		again, err := Replan(&read, t.TempDir(), remotes)
		if err != nil {
			t.Fatal(err)
		}
		got := again.Manifest()
		got.Command = m.Command // A rerun keeps the original's.
		same(t, got, m)
	}
}

func TestMistakesInPartsAndPredictionsNameTheirLine(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"[lost, una", "[lots, una", `s.yaml:15: figures: "lots" is not a figure; the nearest is lost`},
		{"figure: received", "figure: recieved", `s.yaml:9: figure: "recieved" is not a figure; the nearest is received`},
		{"part: loss, acks", "part: los, acks", `s.yaml:6: part: no part is named "los"; the nearest is loss`},
		{"acks: [0, -1]", "ack: 0", "s.yaml:6: ack: unknown setting; the nearest is acks"},
		{"acks: [0, -1]", "acks: 1", "s.yaml:6: where: it matches no configuration"},
		{"acks: [0, -1]", "acks: 7", "s.yaml:6: acks: "},
		{`">= 10"`, `"10"`, `s.yaml:7: is: "10" is not a bound`},
		{`, is: ">= 10"`, "", "s.yaml:7: a check needs a figure and a bound"},
		{"where: {part: loss}, over", "over", `s.yaml:7: over: no configuration is the partner of "part=majority`},
		{"where: {part: loss}, over", "where: {target: kafka}, over", "s.yaml:7: over: every configuration that where matches would be its own"},
		{"acks: [0, all]", "acks: [0, 1]", "s.yaml:8: over: both "},
		{"name: majority", "name: loss", "s.yaml:16: an earlier part is also named loss"},
		{"name: majority", `name: "a\nb"`, `s.yaml:16: name: "a\nb" is not one line`},
		{"name: majority", "question: Why?", "s.yaml:16: a part needs a name"},
		{"only: highwater", "only: both", `s.yaml:17: only: "both" is neither`},
		{"only: highwater", "onyl: highwater", "the nearest is only"},
		{"only: highwater", "acks: 1", "s.yaml:17: acks: a setting belongs under settings or sweep"},
		{"{partitions: 1}", "{brokers: 1}", "(in part loss)"},
		{"{partitions: 1}", "{kafka:partitions: 1}", "s.yaml:12: kafka: within braces, quote a name that holds a colon"},
		{"claim: It is so.", "clam: It is so.", "s.yaml:4: clam: a prediction has only claim, checks; the nearest is claim"},
	} {
		if _, err := plan(strings.Replace(inParts, c.from, c.to, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: %v, want %q", c.to, err, c.want)
		}
	}
}
