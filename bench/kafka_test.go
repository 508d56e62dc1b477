package bench

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/replica/config"
)

func TestWarmUpEndsOnlyWhenThroughputHasStoppedClimbing(t *testing.T) {
	for name, c := range map[string]struct {
		rates []float64
		want  bool
	}{
		"too short to tell":       {[]float64{8, 8, 8, 8, 8, 8}, false},
		"climbing":                {[]float64{8, 10, 13, 17, 21, 25, 29, 33, 36}, false},
		"a pause in the climb":    {[]float64{8, 10, 13, 20, 21, 20, 21, 20, 20}, false},
		"climbing past a dropout": {[]float64{30, 30, 31, 31, 32, 31, 36, 2, 37}, false},
		"a long pause, late on":   {[]float64{1, 1, 2, 3, 4, 4, 4, 4, 5, 5, 6, 6, 8, 8, 9, 9, 18, 22, 27, 29, 35, 35, 34, 34, 28, 28, 35, 35}, false},
		"disturbed in mid-climb":  {[]float64{2.9, 4.3, 4.9, 6.7, 7.5, 7.0, 10.6, 5.2, 4.8, 8.6}, false},
		"level, with noise":       {[]float64{8, 20, 30, 38, 41, 39, 37, 44, 40, 41, 36, 40}, true},
	} {
		if got := hasSettled(c.rates); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWithoutKafkaTheErrorSaysHowToGetIt(t *testing.T) {
	t.Setenv("KAFKA_HOME", t.TempDir())
	e, err := Prepare(Options{Set: []string{"target=kafka"}})
	if err == nil {
		_, err = e.Run(t.Context(), io.Discard)
	}
	if !errors.As(err, new(InputError)) || !strings.Contains(err.Error(), "make kafka") {
		t.Errorf("got %v", err)
	}
}

func TestASettingThatDidNotTakeEffectIsAnError(t *testing.T) {
	told := effective([]kadm.Config{
		{Key: "log.segment.bytes", Value: new("2097152")}, {Key: "num.io.threads", Value: new("8")},
		{Key: "zookeeper.connect", Sensitive: true}, {Key: "log.dirs", Value: new("data")}, {Key: "ssl.provider", Value: new("x")},
	}, map[string]string{"num.io.threads": "8", "zookeeper.connect": "x"}, config.LookupBroker)
	if len(told) != 2 || checkEffect(map[string]string{"num.io.threads": "8.0", "log.segment.bytes": "2097152"}, told) != nil {
		t.Errorf("recorded %v", told)
	}
	for want, err := range map[string]error{
		"num.io.threads=4, and reports 8":     checkEffect(map[string]string{"num.io.threads": "4"}, told),
		"lacks the setting zookeeper.connect": checkEffect(map[string]string{"zookeeper.connect": "x"}, told),
		"--set topic.segment.ms=":             checkSameDefaults(map[string]string{"segment.ms": "1"}, map[string]string{"segment.ms": "2"}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheEstimateWarmsAKilledKafkaUpAgain(t *testing.T) {
	for fault, long := range map[string]bool{"1s: kill leader": true, "1s: pause leader": false} {
		e, err := Prepare(Options{Set: []string{"target=kafka", "repeat=6", "kafka.warmup=1m"}, Faults: []string{fault}})
		if err != nil {
			t.Fatal(err)
		}
		if got := e.time(); got > 6*time.Minute != long {
			t.Errorf("%s: about %v", fault, got)
		}
	}
}

func TestTheKafkaSuiteWarmsUpEveryLoadThatItMeasures(t *testing.T) {
	e, err := Prepare(Options{Suite: "kafka"})
	if err != nil {
		t.Fatal(err)
	}
	kind := func(c suite.Config) string {
		s := c.Spec(0)
		return fmt.Sprint(s.Workload, s.Client, s.Acks, s.BatchSize, s.RecordSize, s.MaxInFlight, c.Partitions)
	}
	warmed := map[string]bool{}
	for _, c := range e.plan.Configs {
		if c.Target != suite.Kafka || c.Reuse == suite.Fresh {
			continue
		}
		warmed[c.Cluster()] = true
		if len(c.Faults) > 0 || !slices.ContainsFunc(e.plan.WarmUpRound(&c), func(load suite.Config) bool { return kind(load) == kind(c) }) {
			t.Errorf("%s would meet a cold Kafka", kind(c))
		}
	}
	if len(warmed) != 2 {
		t.Errorf("each of these needs a warm-up: %v", warmed)
	}
}
