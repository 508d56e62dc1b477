package sim

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// scene is a cluster that follows a script, under all the checks of a random
// run. It has one partition, which broker 1 leads at first, and then the
// lowest that is in sync.
type scene struct{ *cluster }

func plain(replicas, minISR int) settings {
	return settings{
		brokers: replicas, replicas: replicas, minISR: minISR, partitions: 1,
		segmentBytes: 400, fetchBytes: 1 << 20, fenceOnDisconnect: true, tombstoneHold: time.Hour,
	}
}

// play runs a script under several timings, and then has the cluster converge.
func play(t *testing.T, s settings, script func(scene)) {
	t.Helper()
	for seed := range uint64(10) {
		var trace bytes.Buffer
		c := newCluster(seed, &trace)
		err := c.guard(func() {
			c.boot(s)
			c.runFor(100 * ms)
			script(scene{c})
			c.converge()
		})
		if err != nil {
			t.Fatalf("%s\n%v", &trace, err)
		}
	}
}

func (s scene) require(holds bool, format string, args ...any) {
	if !holds {
		s.failf(format, args...)
	}
}

// try writes one record to the present leader, once, and waits for the outcome.
func (s scene) try(acks acks, m *message) *batch {
	b := s.newProducer(0, acks, false).send(m)
	s.await("an answer", func() bool { return !b.waiting })
	return b
}

func (s scene) put(acks acks, m *message) *message {
	s.requireError(s.try(acks, m).err, nil)
	return m
}

func (s scene) write(acks acks) *message { return s.put(acks, s.newMessage(0, false)) }

// fill writes enough, under a key of its own, to seal the active segment.
func (s scene) fill(acks acks) {
	for range 8 {
		s.put(acks, s.newMessage(1, false))
	}
}

func (s scene) requireError(got, want error) {
	s.require(errors.Is(got, want), "got the error %v, want %v", got, want)
}

func (s scene) log(id int32) *engine.Log { return s.node(id).replica(0).Log() }

func (s scene) holds(id int32, m *message) bool {
	return slices.ContainsFunc(s.node(id).process.readLog(s.log(id)), func(r stored) bool { return r.message == m })
}

// awaitLeader also waits for the broker to know.
func (s scene) awaitLeader(id int32) {
	s.await(fmt.Sprintf("broker %d to lead", id), func() bool { return s.partition(0).Leader == id && s.informed(id) })
}

// awaitISR also waits for the leader to know.
func (s scene) awaitISR(ids ...int32) {
	s.await(fmt.Sprint("the ISR ", ids), func() bool {
		return slices.Equal(s.partition(0).ISR, ids) && s.informed(s.partition(0).Leader)
	})
}

func (s scene) informed(id int32) bool {
	p := s.node(id).process
	return p != nil && p.applied == s.controller.image.Version
}

func (s scene) requireOffline() {
	s.runFor(3 * sessionTimeout)
	s.require(s.partition(0).Leader == meta.NoLeader, "broker %d leads", s.partition(0).Leader)
}

// writeUnannounced commits a record, and keeps the followers from learning so.
func (s scene) writeUnannounced() *message {
	m := s.write(acksAll)
	s.block(1, s.node(1).peers()...)
	s.require(s.log(2).HighWatermark() < s.log(2).EndOffset(), "broker 2 already knows the high watermark")
	return m
}

func (s scene) clean(id int32) {
	p := s.node(id).process
	p.run(func() { p.check(p.cleanAll()) })
}

// expireTombstones gives the cleaners every chance to.
func (s scene) expireTombstones(ids ...int32) {
	for range 2 {
		s.runFor(time.Second)
		for _, id := range ids {
			s.clean(id)
		}
	}
}
