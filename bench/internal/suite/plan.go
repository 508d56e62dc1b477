package suite

import (
	"fmt"
	"math/rand/v2"

	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

// The size past which a sweep is refused.
const (
	MaxConfigurations = 1000
	MaxTrials         = 20_000
)

// Plan is everything that a run will do.
type Plan struct {
	Configs  []Config
	Order    []result.Slot
	Payloads Payloads

	suite Suite
	given []given
}

// NewPlan checks a suite with the flags laid over it, and expands its sweep.
func NewPlan(s Suite, flags Layer) (*Plan, error) {
	p := &Plan{suite: s, Payloads: Payloads{}}
	var err error
	if p.given, err = merge(s, flags, p.Payloads); err != nil {
		return nil, err
	}
	configurations := 1
	for _, g := range p.given {
		if configurations *= len(g.values); configurations > MaxConfigurations {
			return nil, blame(g.entry(), fmt.Errorf("this takes the sweep past the limit of %d configurations; split it into several runs", MaxConfigurations))
		}
	}
	trials := 0
	for i := range configurations {
		c, err := p.configuration(i, configurations)
		if err != nil {
			return nil, err
		}
		p.Configs = append(p.Configs, c)
		trials += c.Repeat
	}
	if trials > MaxTrials {
		return nil, fmt.Errorf("the sweep has %d trials, past the limit of %d; lower repeat, or split it into several runs", trials, MaxTrials)
	}
	p.Order = shuffle(p.Configs, p.seed())
	return p, nil
}

// configuration builds the i-th of n, counting as an odometer does: the last axis turns fastest.
func (p *Plan) configuration(i, n int) (Config, error) {
	var assignments []assignment
	var values []config.Entry
	for _, g := range p.given {
		n /= len(g.values)
		entry := g.values[i/n%len(g.values)]
		assignments = append(assignments, assignment{g.key, entry})
		if g.swept {
			values = append(values, entry)
		}
	}
	c, err := newConfig(assignments, p.Payloads)
	c.values = values
	return c, err
}

func (p *Plan) seed() uint64 { return p.Configs[0].spec.Seed }

// shuffle orders each repeat on its own, so that drift in the machine falls on all configurations alike.
func shuffle(configs []Config, seed uint64) []result.Slot {
	random := rand.New(rand.NewPCG(seed, 0))
	var order []result.Slot
	for repeat := 1; ; repeat++ {
		before := len(order)
		for _, i := range random.Perm(len(configs)) {
			if repeat <= configs[i].Repeat {
				order = append(order, result.Slot{Configuration: i + 1, Repeat: repeat})
			}
		}
		if len(order) == before {
			return order
		}
	}
}

// Config returns the configuration of a planned trial.
func (p *Plan) Config(slot result.Slot) *Config { return &p.Configs[slot.Configuration-1] }

// Clusters returns a configuration for each cluster, in the order in which the trials need them.
func (p *Plan) Clusters() []*Config {
	var clusters []*Config
	seen := map[string]bool{}
	for _, slot := range p.Order {
		if c := p.Config(slot); !seen[c.Cluster()] {
			clusters, seen[c.Cluster()] = append(clusters, c), true
		}
	}
	return clusters
}
