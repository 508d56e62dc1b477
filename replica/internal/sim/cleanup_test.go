package sim

import (
	"slices"
	"testing"
	"time"
)

func compacted(replicas, minISR int) settings {
	s := plain(replicas, minISR)
	s.compact = true
	return s
}

// KAFKA-9491.
func TestAReplicaOvertakenByRetentionCanLead(t *testing.T) {
	settings := plain(2, 1)
	settings.retentionBytes = 400
	play(t, settings, func(s scene) {
		s.write(acksAll)
		s.node(2).process.halt()
		s.fill(acksAll)
		s.fill(acksAll)
		last := s.write(acksAll)
		s.await("retention to pass broker 2", func() bool { return s.log(1).StartOffset() > 1 })
		s.node(2).start()
		s.awaitISR(1, 2)
		s.node(1).kill()
		s.awaitLeader(2)
		s.require(s.log(2).StartOffset() > 1 && s.holds(2, last), "broker 2 does not have the leader's log")
	})
}

// KAFKA-5634.
func TestRetentionStopsAtTheHighWatermark(t *testing.T) {
	settings := plain(2, 2)
	settings.retentionAge = 100 * ms
	play(t, settings, func(s scene) {
		s.fill(acksAll)
		s.node(2).kill()
		uncommitted := s.write(acksOne)
		s.fill(acksOne)
		s.runFor(time.Second)
		s.require(s.log(1).StartOffset() > 0, "retention has deleted nothing")
		s.require(s.holds(1, uncommitted), "retention has passed the high watermark")
	})
}

func TestADeadEndDoesNotOutrankALogThatRetentionEmptied(t *testing.T) {
	settings := plain(2, 1)
	settings.retentionAge = 100 * ms
	play(t, settings, func(s scene) {
		s.sever(1, 2, controllerEnd)
		s.fill(acksOne)
		s.node(1).kill()
		s.awaitLeader(2)
		s.write(acksAll)
		s.await("retention", func() bool { return s.log(2).StartOffset() == 1 })
		s.node(2).kill()
		s.network = network{}
		s.node(1).start()
		s.await("broker 1 to be active", func() bool { return s.informed(1) && s.controller.image.Active(1) })
		s.node(2).start()
		s.await("an election", func() bool { return len(s.partition(0).ISR) > 0 })
		s.require(s.partition(0).Leader == 2, "broker 1 leads, with records that were never committed")
	})
}

// KAFKA-13194.
func TestAnUncommittedValueReplacesNothing(t *testing.T) {
	play(t, compacted(3, 2), func(s scene) {
		committed := s.write(acksAll)
		s.fill(acksAll)
		s.sever(1, 2, 3)
		s.write(acksOne)
		s.fill(acksOne)
		s.clean(1)
		s.require(s.summary.Compacted > 0, "the cleaner has removed nothing")
		s.node(1).kill()
		s.awaitLeader(2)
		s.converge()
		s.require(s.holds(1, committed), "the committed value is lost")
	})
}

// deleteKeyWithout3 leaves broker 3 down, holding a value that the others have deleted.
func (s scene) deleteKeyWithout3() (value, tombstone *message) {
	value = s.write(acksAll)
	s.node(3).process.halt()
	tombstone = s.put(acksAll, s.newMessage(0, true))
	s.fill(acksAll)
	s.expireTombstones(1, 2)
	return value, tombstone
}

// The tombstone race in Redpanda's report of June 2026 on Kafka 3.9 to 4.2.
func TestATombstoneWaitsForAnAbsentReplica(t *testing.T) {
	play(t, compacted(3, 2), func(s scene) {
		value, tombstone := s.deleteKeyWithout3()
		s.node(3).start()
		s.awaitISR(1, 2, 3)
		s.require(s.holds(3, tombstone), "broker 3 has missed the tombstone")
		s.expireTombstones(1, 2, 3)
		s.node(1).kill()
		s.node(2).kill()
		s.awaitLeader(3)
		s.require(!s.holds(3, value) && !s.holds(3, tombstone), "the key is not gone")
	})
}

func TestAReplicaThatOutstaysTheHoldStartsOver(t *testing.T) {
	settings := compacted(3, 2)
	settings.tombstoneHold = 400 * ms
	play(t, settings, func(s scene) {
		value, tombstone := s.deleteKeyWithout3()
		s.require(!s.holds(1, tombstone), "the tombstone is still held")
		s.node(3).start()
		s.awaitISR(1, 2, 3)
		s.require(!s.holds(3, value), "the deleted key has returned")
	})
}

func TestAReplicaAbandonedAsItReturnsToAnIdlePartitionRejoins(t *testing.T) {
	settings := compacted(3, 2)
	settings.tombstoneHold = 400 * ms
	play(t, settings, func(s scene) {
		s.write(acksAll)
		s.node(3).process.halt()
		release := s.controller.holdISRChanges()
		s.await("the request to abandon broker 3", func() bool { return len(s.controller.heldISRChanges) > 0 })
		s.node(3).start()
		s.runFor(maxLag)
		release()
		s.await("its acceptance", func() bool { return slices.Contains(s.partition(0).Abandoned, 3) })
		s.awaitISR(1, 2, 3)
	})
}

// deleteKeyOn2Only leaves a value and its tombstone on brokers 1 and 3, and neither on 2.
func (s scene) deleteKeyOn2Only() (value *message) {
	value = s.write(acksAll)
	s.fill(acksAll)
	tombstone := s.put(acksAll, s.newMessage(0, true))
	s.fill(acksAll)
	s.expireTombstones(2)
	s.require(!s.holds(2, tombstone), "broker 2 still has the tombstone")
	return value
}

func TestAReplicaIsNotRebuiltFromTwoUnevenlyCleanedLeaders(t *testing.T) {
	settings := compacted(3, 2)
	settings.fetchBytes = 1
	play(t, settings, func(s scene) {
		value := s.deleteKeyOn2Only()
		s.node(3).wipe()
		s.node(3).start()
		s.await("broker 3 to copy the value", func() bool { return s.informed(3) && s.holds(3, value) })
		s.node(1).kill()
		s.awaitISR(2, 3)
		s.require(!s.holds(3, value), "the deleted key has returned")
	})
}

func TestARebuiltReplicaSyncsItsTombstonesBeforeItJoins(t *testing.T) {
	play(t, compacted(3, 2), func(s scene) {
		s.deleteKeyOn2Only()
		s.node(3).wipe()
		s.awaitISR(1, 2)
		s.node(3).start()
		s.awaitISR(1, 2, 3)
		s.node(3).losePower()
		s.node(3).start()
		s.await("its recovery", func() bool { return s.informed(3) })
		s.require(s.log(3).EndOffset() == s.log(2).EndOffset(), "broker 3 has lost part of its copy")
	})
}

func TestATombstoneOutlastsThePassThatRemovesItsValue(t *testing.T) {
	settings := compacted(3, 2)
	settings.fetchBytes = 1
	play(t, settings, func(s scene) {
		// Broker 3 gets the tombstone with the horizon that broker 1 gave it.
		value, _ := s.deleteKeyWithout3()
		s.node(3).start()
		s.awaitISR(1, 2, 3)
		s.runFor(time.Second)
		s.node(1).process.halt()
		s.node(2).process.halt()
		s.awaitLeader(3)
		s.node(1).start()
		s.node(2).start()
		s.awaitISR(1, 2, 3)
		s.runFor(time.Second)

		var reconnect func()
		pass := s.plainPass()
		pass.Pace = func(int) error {
			if reconnect == nil {
				s.node(2).wipe()
				s.node(2).start()
				s.await("broker 2 to copy the value", func() bool { return s.informed(2) && s.holds(2, value) })
				reconnect = s.sever(2, 3)
			}
			return nil
		}
		s.requireError(s.node(3).process.clean(s.node(3).replica(0), pass), nil)
		reconnect()
		s.awaitISR(1, 2, 3)
		s.expireTombstones(2)
		s.require(!s.holds(2, value), "the deleted key has returned")
	})
}

func TestADeposedLeaderKeepsNoTailThatRetentionHidesFromTheEpochs(t *testing.T) {
	settings := plain(2, 1)
	settings.retentionAge = 300 * ms
	play(t, settings, func(s scene) {
		s.node(1).kill() // Any leader but the first, so that its epoch is not 0.
		s.awaitLeader(2)
		s.node(1).start()
		s.awaitISR(1, 2)
		s.block(2, 1)
		tail := s.write(acksOne)
		s.fill(acksOne)
		s.node(2).kill()
		s.awaitLeader(1)
		s.write(acksAll)
		s.await("retention to empty the log", func() bool { return s.log(1).StartOffset() == s.log(1).EndOffset() })
		s.node(1).process.halt()
		s.node(1).start()
		s.awaitLeader(1)
		s.blocks[2][1] = 0
		s.node(2).start()
		s.await("broker 2 to drop its tail", func() bool { return s.node(2).replica(0) != nil && s.log(2).EndOffset() <= s.log(1).EndOffset() })
		s.require(!s.holds(2, tail), "broker 2 keeps a record that was never committed")
	})
}
