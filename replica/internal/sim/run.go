// Package sim runs a cluster of production replicas, logs, cleaners and
// controller decisions on one thread, with a fake clock, network, disk and Raft.
// A seed decides the settings, the load and the faults, so it replays exactly.
//
// docs/simulator.md describes the fault model and the checks.
package sim

import (
	"fmt"
	"io"
	"runtime/debug"
	"time"
)

// stormLength is how long a run injects faults before it heals the cluster.
const stormLength = 5 * time.Second

// Summary counts what happened in a run.
type Summary struct {
	Events, Faults, Elections int
	// ExcusedElections were free to lose committed records.
	ExcusedElections        int
	Acknowledged, Compacted int // Records.
}

// Add folds another run into s.
func (s *Summary) Add(other Summary) {
	s.Events += other.Events
	s.Faults += other.Faults
	s.Elections += other.Elections
	s.ExcusedElections += other.ExcusedElections
	s.Acknowledged += other.Acknowledged
	s.Compacted += other.Compacted
}

// Run simulates one seed, and returns the first broken promise. It tells the
// story to trace, unless that is nil.
func Run(seed uint64, trace io.Writer) (Summary, error) {
	c := newCluster(seed, trace)
	err := c.guard(func() {
		c.boot(randomSettings(c.random).withRulesOf(seed, c.random))
		c.startLoad()
		c.startStorm()
		c.runFor(stormLength)
		c.converge()
	})
	return c.summary, err
}

// A violation is a broken promise. It ends the run as a panic, from any depth.
type violation string

func (c *cluster) failf(format string, args ...any) {
	panic(violation(fmt.Sprintf(format, args...)))
}

// guard turns a violation, or a panic of the code under test, into an error.
func (c *cluster) guard(run func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("at %v: %s", c.elapsed, cause)
		default:
			err = fmt.Errorf("at %v: panic: %v\n%s", c.elapsed, cause, debug.Stack())
		}
	}()
	run()
	return nil
}
