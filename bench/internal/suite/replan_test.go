package suite

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/bench/result"
)

func TestAManifestIsEnoughToPlanTheRunAgain(t *testing.T) {
	dir := t.TempDir()
	payload := filepath.Join(result.PayloadDir(dir), "p.json")
	if err := errors.Join(os.Mkdir(filepath.Dir(payload), 0o700), os.WriteFile(payload, []byte("{}"), 0o600)); err != nil {
		t.Fatal(err)
	}
	original := mustPlan(t, "", "--set payload="+payload, "--set seed=7", "--set log.retention.ms=5000", "--set kafka:num.io.threads=2",
		"--sweep target=kafka,kafka.invalid:9092", `--sweep cleanup.policy="compact,delete",delete`)
	m := original.Manifest()
	if _, err := Replan(&m, dir, nil); err == nil || !strings.Contains(err.Error(), "--remote") {
		t.Errorf("without the address: %v", err)
	}
	again, err := Replan(&m, dir, []string{"kafka.invalid:9092"})
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range again.Configs {
		if was := original.Configs[i]; !reflect.DeepEqual(c.Spec(2), was.Spec(2)) || c.Cluster() != was.Cluster() || c.Brokers != was.Brokers || !reflect.DeepEqual(c.Topic, was.Topic) {
			t.Errorf("configuration %d is %+v, and was %+v", i+1, c, was)
		}
	}
	m.Suite.Settings["payload"] = "file:" + payload
	if _, err := Replan(&m, t.TempDir(), []string{"kafka.invalid:9092"}); err == nil {
		t.Error("a payload was read from outside the run's folder")
	}
}

func TestKafkaIsWarmedFlatOutByEachKindOfLoad(t *testing.T) {
	p := mustPlan(t, "", "--sweep target=kafka,highwater", "--sweep acks=1,all", "--sweep rate=100,200")
	round := p.WarmUpRound(&p.Configs[0])
	if len(round) != 2 || round[0].spec.Acks == round[1].spec.Acks || round[0].spec.Rate != 0 || round[0].spec.Duration != warmUpRound/2 {
		t.Errorf("got %+v", round)
	}
	if got := p.Sharing(&p.Configs[0]); !reflect.DeepEqual(got, []int{1, 2, 3, 4}) {
		t.Errorf("Kafka serves configurations %v", got)
	}
}
