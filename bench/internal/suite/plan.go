package suite

import (
	"fmt"
	"math/rand/v2"

	"github.com/highwater-log/highwater/bench/result"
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

	suite       Suite
	flags       []given
	chosen      []string // by --part
	parts       []*plannedPart
	leftOut     []string
	predictions []result.Prediction
}

// NewPlan checks a suite with the flags laid over it, and expands its sweep. If parts are named, it has only those.
func NewPlan(s Suite, flags Layer, parts ...string) (*Plan, error) {
	p := &Plan{suite: s, chosen: parts, Payloads: Payloads{}}
	points, err := p.points(flags)
	if err != nil {
		return nil, err
	}
	trials := 0
	for _, point := range points {
		c, err := newConfig(point.assignments(), p.Payloads)
		if err != nil && point.part.Name != "" {
			return nil, fmt.Errorf("%w (in part %s)", err, point.part.Name)
		} else if err != nil {
			return nil, err
		}
		c.point = point
		p.Configs = append(p.Configs, c)
		trials += c.Repeat
	}
	if trials > MaxTrials {
		return nil, fmt.Errorf("the sweep has %d trials, past the limit of %d; lower repeat, or split it into several runs", trials, MaxTrials)
	}
	if err := s.checkPredictions(); err != nil {
		return nil, err
	}
	p.Order, p.predictions = shuffle(p.Configs, p.seed()), p.resolvePredictions(points)
	return p, nil
}

func (p *Plan) points(flags Layer) ([]point, error) {
	chosen, err := p.suite.choose(p.chosen)
	if err != nil {
		return nil, err
	}
	if p.flags, err = flags.check("", p.Payloads); err != nil {
		return nil, err
	}
	if p.parts, p.leftOut, err = p.suite.planParts(chosen, p.flags, p.Payloads); err != nil {
		return nil, err
	}
	return expand(p.parts)
}

// LeftOut tells of the parts that some target rules out.
func (p *Plan) LeftOut() []string { return p.leftOut }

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
