package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/bench/internal/scratch"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

// room is what a run needs of this machine.
type room struct {
	volume scratch.Volume
	kafka  cluster.Kafka // zero unless the run starts one
}

func (e *Experiment) findRoom(ctx context.Context) (r room, err error) {
	if e.uses(func(c suite.Config) bool { return c.Target == suite.Kafka }) {
		if r.kafka, err = cluster.FindKafka(ctx); err != nil {
			return r, InputError{err}
		}
		if err := checkKafkaFits(e.plan.Clusters(), describeMachine().MemoryBytes); err != nil {
			return r, err
		}
	}
	if r.volume, err = e.volume(); err != nil {
		return r, err
	}
	return r, e.checkFit(r.volume)
}

// checkKafkaFits makes sure that all of Kafka's clusters can stay up, since each new one needs a warm-up.
func checkKafkaFits(clusters []*suite.Config, memory uint64) error {
	const nodeBytes = 1_300_000_000 // the heap, and what Java needs beside it
	var shared, fresh uint64        // Fresh clusters run one at a time.
	for _, c := range clusters {
		switch bytes := uint64(c.Brokers+c.Controllers) * nodeBytes; {
		case c.Target != suite.Kafka:
		case c.Reuse == suite.Fresh:
			fresh = max(fresh, bytes)
		default:
			shared += bytes
		}
	}
	if need := shared + fresh; memory > 0 && need > memory {
		return fmt.Errorf("the run's Kafka nodes need about %s of memory, and the machine has %s; lower brokers, or sweep fewer broker settings in one run",
			humanize.Bytes(need), humanize.Bytes(memory))
	}
	return nil
}

// volume chooses where the run keeps what it does not leave behind.
func (e *Experiment) volume() (scratch.Volume, error) {
	switch {
	case e.options.Data != "":
		return scratch.Inspect(e.options.Data)
	case e.plan.Disk() == 0:
		return scratch.Inspect(scratch.Defaults()[0])
	}
	for _, dir := range scratch.Defaults() {
		if v, err := scratch.Inspect(dir); err == nil && !v.InMemory() {
			return v, nil
		}
	}
	return scratch.Volume{}, errors.New("no temporary folder is on a disk, and logs in memory would flatter the brokers; name a folder with --data")
}
