package suite

import (
	"reflect"
	"slices"
	"time"

	"github.com/highwater-log/highwater/bench/internal/load"
)

const (
	// warmUpRound is long enough to tell a rate from noise.
	warmUpRound = 5 * time.Second
	// minWarmUpLoad keeps a round of many loads from being mostly the making and deleting of topics.
	minWarmUpLoad  = time.Second
	maxWarmUpLoads = 16
	warmUpBytes    = 500_000_000
	warmUpFill     = 100_000_000
)

// Sharing lists the configurations, by number, that are measured on the same cluster as c.
func (p *Plan) Sharing(c *Config) (numbers []int) {
	identity := c.Cluster()
	for i := range p.Configs {
		if p.Configs[i].Cluster() == identity {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// WarmUpRound returns the trials of one round of the warm-up of c's cluster:
// each kind of load that the cluster will meet, or a spread of them.
func (p *Plan) WarmUpRound(c *Config) []Config {
	var loads []Config
	for _, number := range p.Sharing(c) {
		warm := p.Configs[number-1].flatOut()
		if !slices.ContainsFunc(loads, func(other Config) bool { return reflect.DeepEqual(other.spec, warm.spec) }) {
			loads = append(loads, warm)
		}
	}
	round := make([]Config, min(len(loads), maxWarmUpLoads))
	length := min(max(warmUpRound, time.Duration(len(round))*minWarmUpLoad), c.KafkaWarmUp)
	for i := range round {
		round[i] = loads[i*len(loads)/len(round)]
		round[i].spec.Duration = max(length/time.Duration(len(round)), 10*time.Millisecond)
	}
	return round
}

// flatOut is the same kind of load with no limit on its rate, since only then can its throughput climb.
func (c Config) flatOut() Config {
	s := &c.spec
	if s.Rate > 0 && s.Linger == 0 && s.Workload == load.Stream {
		s.BatchSize = 0 // A paced producer that does not linger sends many small requests.
	}
	s.Rate, s.Arrivals, s.Seed, s.Warmup, s.Duration = 0, load.Even, 0, 0, warmUpRound
	s.MaxBytes, s.Backlog = min(s.MaxBytes, warmUpBytes), min(s.FillBytes(), warmUpFill)
	s.Drain = max(s.Drain, time.Minute) // A cold Kafka is slow to set up, too.
	c.PageCache, c.Faults = Warm, nil
	return c
}
