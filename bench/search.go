package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/internal/search"
	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
	"github.com/highwater-log/highwater/replica/config"
)

const maxSearches = 100

// searching is the part of an experiment that chooses rates. The plan starts
// with each configuration flat out, and gains one for each rate that is tried.
type searching struct {
	objective search.Objective
	searches  []search.Search // one for each of the plan's first configurations
	owner     []int           // for each of the plan's configurations, its search
}

// planSearch plans the first trial of each configuration.
func (e *Experiment) planSearch(s suite.Suite, flags suite.Layer) (err error) {
	if given := flags.Mentions("rate"); len(given) > 0 {
		return fmt.Errorf("%s: rate: a search chooses the rate itself", given[0].Origin)
	}
	objective, err := parseObjective(strings.Join(e.options.SLO, ","))
	if err != nil {
		return fmt.Errorf("--slo: %w", err)
	}
	s = s.ForSearch()
	if len(s.Mentions("repeat")) == 0 {
		s.Settings = append(s.Settings, config.Entry{Name: "repeat", Value: "1", Origin: "the search's default"})
	}
	s.Question = "What is the highest rate that is achieved?"
	if len(objective) > 0 {
		s.Question = fmt.Sprintf("What is the highest rate that holds %v?", objective)
	}
	if e.plan, err = suite.NewPlan(s, flags, e.options.Parts...); err != nil {
		return err
	}
	e.plan.Order = e.plan.Order[:len(e.plan.Configs)] // the first repeat
	e.search, err = newSearching(objective, e.plan)
	return err
}

func parseObjective(text string) (search.Objective, error) {
	if text == "" {
		return nil, nil
	}
	return search.ParseObjective(text)
}

func newSearching(objective search.Objective, plan *suite.Plan) (*searching, error) {
	if len(plan.Configs) > maxSearches {
		return nil, fmt.Errorf("the sweep has %d configurations, and a search may have at most %d", len(plan.Configs), maxSearches)
	}
	s := &searching{objective: objective}
	for i, c := range plan.Configs {
		switch spec := c.Spec(0); {
		case spec.Workload != load.Stream:
			return nil, fmt.Errorf("a search needs workload=stream, since %s has no rate", spec.Workload)
		case spec.Acks == load.AcksNone && objective.Bounds(result.AckLatency):
			return nil, errors.New("--slo: with acks=0 nothing is acknowledged; bound an e2e latency instead")
		case spec.Consumers == 0 && objective.Bounds(result.EndToEndLatency):
			return nil, errors.New("--slo: with consumers=0 nothing is read; bound an ack latency instead")
		default:
			s.owner = append(s.owner, i)
			s.searches = append(s.searches, search.Search{
				Objective: objective, Linger: spec.Linger, Floor: objective.Floor(spec.Duration), Confirmations: c.Repeat,
			})
		}
	}
	return s, nil
}

// replanSearch plans a recorded search again: from its start or, to resume it, with the trials that it had chosen.
func replanSearch(m *result.Manifest, r Rerun) (*suite.Plan, *searching, error) {
	damaged := fmt.Errorf("%s: %w: its trials are not those of a search", r.Dir, result.ErrDamaged)
	n, axes := len(m.Search.Answers), len(m.Suite.Sweep)-1
	objective, err := parseObjective(m.Search.Objective)
	if err != nil || axes < 0 || n == 0 || n > min(len(m.Order), len(m.Configurations)) ||
		slices.ContainsFunc(m.Order[:n], func(slot result.Slot) bool { return slot.Configuration > n }) {
		return nil, nil, damaged
	}
	start := *m
	start.Suite.Sweep, start.Order, start.Configurations = m.Suite.Sweep[:axes], slices.Clone(m.Order[:n]), nil
	for _, c := range m.Configurations[:n] {
		start.Configurations = append(start.Configurations, result.Configuration{Values: c.Values[:axes]})
	}
	plan, err := suite.Replan(&start, r.Dir, r.Remotes)
	if err != nil {
		return nil, nil, err
	}
	s, err := newSearching(objective, plan)
	if err != nil || !r.Resume {
		return plan, s, err
	}
	for _, c := range m.Configurations[n:] {
		owner := slices.IndexFunc(start.Configurations, func(first result.Configuration) bool { return slices.Equal(first.Values, c.Values[:axes]) })
		rate, ok := suite.ParseNumber(c.Values[axes])
		if owner < 0 || !ok {
			return nil, nil, damaged
		}
		plan.Configs, s.owner = append(plan.Configs, plan.Configs[owner].AtRate(rate)), append(s.owner, owner)
	}
	plan.Order = slices.Clone(m.Order)
	return plan, s, nil
}

// describe makes a plan's manifest that of a search, in which rate is the last axis.
func (s *searching) describe(m *result.Manifest) {
	m.Search = &result.Search{Objective: s.objective.String()}
	for i := range m.Configurations {
		c := &m.Configurations[i]
		m.Search.Answers = append(m.Search.Answers, result.Answer{Values: slices.Clone(c.Values), Conclusion: result.Unfinished})
		c.Values = append(c.Values, c.Settings["rate"])
	}
	delete(m.Suite.Settings, "rate")
	m.Suite.Sweep = append(m.Suite.Sweep, result.Axis{Name: "rate", Values: []string{"max"}})
	m.Command = strings.Replace(m.Command, "highwater run", "highwater search", 1)
	if len(s.objective) > 0 {
		m.Command += fmt.Sprintf(" --slo '%v'", s.objective)
	}
}

// size says what the search will take.
func (s *searching) size(plan *suite.Plan) string {
	typical, longest, most := plan.Preparation(), plan.Preparation(), 0
	for i := range s.searches {
		one, trial := &s.searches[i], plan.Configs[i].Time()
		typical += time.Duration(search.TypicalTrials+one.Confirmations) * trial
		longest += time.Duration(one.MaxTrials()) * trial
		most += one.MaxTrials()
	}
	disk := "no disk here"
	if bytes := plan.Disk(); bytes > 0 {
		disk = humanize.Bytes(bytes) + " of disk or more, as the rates demand and the free space allows"
	}
	return fmt.Sprintf("A search of %s on %s: about %v, or %v at the limit of %d trials,\nand %s.",
		english.Plural(len(s.searches), "configuration", ""), english.Plural(len(plan.Clusters()), "cluster", ""),
		typical.Round(time.Second), longest.Round(time.Second), most, disk)
}

// ceiling is about the highest rate at which a trial leaves a tenth of the free disk.
func ceiling(c *suite.Config, floor float64, free uint64) float64 {
	rate := 1e9
	for rate > floor && (&suite.Plan{Configs: []suite.Config{c.AtRate(rate)}}).Disk() > free-free/10 {
		rate = min(search.Round(rate*0.95), rate-1)
	}
	return max(rate, floor)
}

// runSearch performs rounds of trials, in which each unfinished search has one, until all are over.
func (r *runner) runSearch(ctx context.Context, free uint64) error {
	s := r.search
	for i := range s.searches {
		s.searches[i].Ceiling = ceiling(&r.plan.Configs[i], s.searches[i].Floor, free)
	}
	for i := range r.finished() {
		r.observe(r.original.Trials[i])
	}
	r.manifest = r.results.Manifest()
	for {
		done := r.results.Finished()
		if done == len(r.plan.Order) {
			if err := errors.Join(r.recordAnswers(), r.planRound()); err != nil || done == len(r.plan.Order) {
				return err
			}
		}
		t, err := r.runTrial(ctx, done+1, r.plan.Order[done])
		if err != nil {
			return errors.Join(err, r.recordAnswers())
		}
		r.say(fmt.Sprintf("Trial %d, %s: %s", t.Number, r.manifest.Label(t.Configuration), r.observe(t)))
	}
}

// observe hands a trial to its search, and says how it went.
func (r *runner) observe(t result.Trial) string {
	rate := r.plan.Config(t.Slot).Spec(0).Rate
	failure := r.search.searches[r.search.owner[t.Configuration-1]].Observe(rate, t)
	switch {
	case !t.Valid:
		return "invalid: " + t.Note
	case rate == search.FlatOut:
		return fmt.Sprintf("%.0f records/s", t.Figures[result.RecordsPerSecond])
	case failure != "":
		return "fails: " + failure
	}
	return "passes"
}

func (r *runner) recordAnswers() error {
	recorded := result.Search{Objective: r.search.objective.String()}
	for i := range r.search.searches {
		answer, values := r.search.searches[i].Answer(), r.manifest.Configurations[i].Values
		answer.Values = values[:len(values)-1]
		recorded.Answers = append(recorded.Answers, answer)
	}
	return r.results.SetSearch(recorded)
}

// planRound shuffles the searches' next trials, so that drift in the machine falls on all alike.
func (r *runner) planRound() error {
	random := rand.New(rand.NewPCG(r.manifest.Seed, uint64(len(r.plan.Order))))
	for _, i := range random.Perm(len(r.search.searches)) {
		if rate, ok := r.search.searches[i].Next(); ok {
			if err := r.planTrial(i, rate); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) planTrial(owner int, rate float64) error {
	slot := result.Slot{Configuration: r.numberOf(owner, rate), Repeat: 1}
	if slot.Configuration == 0 {
		r.plan.Configs, r.search.owner = append(r.plan.Configs, r.plan.Configs[owner].AtRate(rate)), append(r.search.owner, owner)
		slot.Configuration = len(r.plan.Configs)
	}
	for _, earlier := range r.plan.Order {
		if earlier.Configuration == slot.Configuration {
			slot.Repeat++
		}
	}
	r.plan.Order = append(r.plan.Order, slot)
	c, text := r.manifest.Configurations[owner], strconv.FormatFloat(rate, 'f', -1, 64)
	c.Values, c.Settings, c.ReadBack = slices.Clone(c.Values), maps.Clone(c.Settings), nil
	c.Values[len(c.Values)-1], c.Settings["rate"] = text, text
	err := r.results.Extend(slot, c)
	r.manifest = r.results.Manifest()
	return err
}

// numberOf returns the configuration in which a search has tried a rate, or 0.
func (r *runner) numberOf(owner int, rate float64) int {
	for i := range r.plan.Configs {
		if r.search.owner[i] == owner && r.plan.Configs[i].Spec(0).Rate == rate {
			return i + 1
		}
	}
	return 0
}

// isAnswer reports whether a configuration, by its index, is a search's passing rate.
func (r *runner) isAnswer(index int) bool {
	passing := r.search.searches[r.search.owner[index]].Answer().Passing
	return passing > 0 && passing == r.plan.Configs[index].Spec(0).Rate
}
