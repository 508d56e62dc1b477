package suite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/bench/internal/fault"
)

func planWithFaults(text string, faults ...string) (*Plan, error) {
	s, err := Read(strings.NewReader(text), "s.yaml")
	if err != nil {
		return nil, err
	}
	var flags Layer
	flags.AddFaults(faults)
	return NewPlan(s, flags)
}

func TestAScheduleReadsTheSameHoweverYAMLHoldsIt(t *testing.T) {
	const want = "1s: kill leader; 2s: restart"
	for _, text := range []string{
		`faults: ["1s: kill leader", "2s: restart"]`,
		`faults: "1s: kill leader; 2s: restart"`,
		"faults: [1s: kill leader, 2s: restart]",
		"faults:\n  - 1s: kill leader\n  - 2s: restart\n",
		"faults:\n  1s: kill leader\n  2s: restart\n",
		"faults: |\n  1s: kill leader\n  2s: restart\n",
		"settings:\n  faults: ['2s: restart', '1s: kill leader']\n",
		"sweep:\n  faults:\n    - [1s: kill leader, 2s: restart]\n    - none\n",
	} {
		if p, err := planWithFaults(text); err != nil || p.Configs[0].Faults.String() != want {
			t.Errorf("%q gives %+v, %v", text, p, err)
		}
	}
	p, err := planWithFaults(`faults: ["3s: wipe all"]`, "1s: kill leader", "2s: restart")
	if err != nil || p.Configs[0].Faults.String() != want {
		t.Errorf("the flags did not replace the suite's schedule: %+v, %v", p, err)
	}
}

func TestFaultsThatCannotWorkAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"faults:\n- 1s: heal\n- 2s: kil leader\n":                           "s.yaml:3: faults: \"2s: kil leader\"",
		"faults: [9s: kill leader]":                                         "s.yaml:1: faults: \"9s: kill leader\": it would fire after the window",
		"faults: [1s: heal]\nsettings: {target: 'localhost:9092'}":          "only processes that the run starts",
		"faults: [1s: isolate leader]\nsweep: {target: [highwater, kafka]}": "only on highwater",
		"faults: [1s: kill leader]\nsettings: {workload: seek}":             "workload=stream",
		"faults: [1s: power-loss all]\nsettings: {log.sync.journal: false}": "log.sync.journal=true",
		"settings: {arrivals: 'burst:100'}":                                 "needs a fixed rate",
		"settings: {arrivals: 'burst:0', rate: 10}":                         "burst:N",
	} {
		if _, err := planWithFaults(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestOnlySchedulesThatNeedThemGetProxiesAndJournals(t *testing.T) {
	p, err := planWithFaults("sweep: {faults: [none, '1s: kill leader', '1s: delay all 1ms', '1s: power-loss all']}")
	if err != nil {
		t.Fatal(err)
	}
	if got := p.Sharing(&p.Configs[0]); fmt.Sprint(got) != "[1 2]" || len(p.Clusters()) != 3 {
		t.Errorf("configurations %v share the plain cluster, of %d clusters", got, len(p.Clusters()))
	}
}

func TestThePromiseFollowsTopicAndBrokerSettings(t *testing.T) {
	p, err := planWithFaults("settings: {broker.log.flush.interval.messages: 1, broker.min.insync.replicas: 3, min.insync.replicas: 2, unclean.leader.election.enable: true}")
	want := fault.Promise{Acks: -1, Retries: true, Replicas: 3, MinInSync: 2, Unclean: true, SyncsEveryRecord: true}
	if err != nil || p.Configs[0].Promise() != want {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestAFlagOverridesWhatTheSuiteSetsForOneTarget(t *testing.T) {
	const suite = "settings:\n  target: kafka\n  duration: 3s\n  kafka:duration: 12s\n"
	for flag, want := range map[string]string{"--set duration=20s": "20s", "--set highwater:duration=20s": "12s"} {
		if got := mustPlan(t, suite, flag).Configs[0].Spec(1).Duration.String(); got != want {
			t.Errorf("with %s the duration is %s, want %s", flag, got, want)
		}
	}
}
