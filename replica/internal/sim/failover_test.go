package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// Jepsen's test of Kafka 0.8, 2013.
func TestAnIsolatedLeaderAcknowledgesNothingBelowMinISR(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		s.sever(1, 2, 3)
		s.requireError(s.try(acksAll, s.newMessage(0, false)).err, kerr.RequestTimedOut)
		s.awaitISR(1)
		s.requireError(s.try(acksAll, s.newMessage(0, false)).err, kerr.NotEnoughReplicas)
		s.node(1).kill()
		s.awaitLeader(2)
	})
}

// Jepsen's test of Kafka 0.8, 2013, with min.insync.replicas=1.
func TestOnlyAnUncleanElectionReplacesTheLastInSyncReplica(t *testing.T) {
	for _, unclean := range []bool{false, true} {
		settings := plain(3, 1)
		settings.unclean = unclean
		play(t, settings, func(s scene) {
			s.sever(1, 2, 3)
			s.write(acksOne)
			s.awaitISR(1)
			m := s.write(acksAll)
			s.node(1).kill()
			if unclean {
				s.awaitLeader(2)
			} else {
				s.requireOffline()
			}
			s.converge()
			s.require(s.holds(2, m) != unclean, "with unclean election %t, the record's survival is %t", unclean, s.holds(2, m))
		})
	}
}

// KIP-101, first scenario.
func TestARestartKeepsRecordsAboveTheLocalHighWatermark(t *testing.T) {
	play(t, plain(2, 2), func(s scene) {
		m := s.writeUnannounced()
		s.node(2).process.halt()
		s.node(2).start()
		s.await("broker 2 to follow again", func() bool { return s.informed(2) })
		s.node(1).kill()
		s.awaitLeader(2)
		s.require(s.holds(2, m), "the record is lost")
	})
}

// KIP-101, second scenario.
func TestLogsThatDivergeInABlackoutAreReconciled(t *testing.T) {
	settings := plain(2, 1)
	settings.unclean, settings.flushMessages = true, 1
	play(t, settings, func(s scene) {
		s.write(acksAll)
		s.sever(1, 2)
		old := s.write(acksOne)
		s.node(1).blackout()
		s.node(2).start()
		s.awaitLeader(2)
		replacement := s.write(acksAll)
		s.converge()
		s.require(s.holds(1, replacement) && !s.holds(1, old), "broker 1 keeps its own offset 1")
	})
}

// KIP-279 and KAFKA-6361; with leaders that write nothing, KAFKA-7415 and KAFKA-10706.
func TestTruncationFindsTheLastSharedEpoch(t *testing.T) {
	settings := plain(2, 1)
	settings.unclean = true
	for _, tails := range [][]int{{1, 1, 1, 1}, {3, 1, 1, 2, 1}, {0, 0, 0, 0}, {2, 0, 0, 1, 0}} {
		play(t, settings, func(s scene) {
			shared := s.write(acksAll)
			s.sever(1, 2)
			for round, tail := range tails {
				leader, other := int32(1+round%2), int32(2-round%2)
				for range tail {
					s.write(acksOne)
				}
				s.node(leader).kill()
				s.node(other).start()
				s.awaitLeader(other)
			}
			s.converge()
			s.require(s.holds(1, shared) && s.holds(2, shared), "the shared record is lost")
		})
	}
}

// KAFKA-7128.
func TestAFollowerBelowTheEpochStartDoesNotJoin(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		s.write(acksAll)
		s.node(3).kill()
		s.awaitISR(1, 2)
		s.writeUnannounced()
		s.node(1).kill()
		s.awaitLeader(2)
		s.node(3).start()
		s.await("broker 3 to connect", func() bool { return len(s.node(2).process.accepted) > 0 })
		s.block(2, 3)
		s.runFor(maxLag)
		s.require(s.log(3).EndOffset() == s.log(2).HighWatermark(), "broker 3 is not at the high watermark")
		s.node(2).kill()
		s.requireOffline()
	})
}

// KIP-903 and KAFKA-14139.
func TestALateRequestCannotAdmitAReplicaThatLostItsData(t *testing.T) {
	for _, lose := range []func(*node){(*node).wipe, (*node).losePower} {
		play(t, plain(3, 2), func(s scene) {
			s.write(acksAll)
			s.node(3).kill()
			s.awaitISR(1, 2)
			release := s.controller.holdISRChanges()
			s.node(3).start()
			s.await("the request to add broker 3", func() bool { return len(s.controller.heldISRChanges) > 0 })
			lose(s.node(3))
			s.sever(3, 1)
			s.node(3).start()
			s.await("broker 3 to be active", func() bool { return s.informed(3) && s.controller.image.Active(3) })
			release()
			s.runFor(requestTimeout)
			s.require(!slices.Contains(s.partition(0).ISR, 3), "the new process is in sync without having fetched")
		})
	}
}

// KIP-966, the last replica standing.
func TestTheLastInSyncReplicaCannotEraseTheOthers(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		s.node(3).kill()
		s.awaitISR(1, 2)
		m := s.write(acksAll)
		s.node(2).process.halt()
		s.awaitISR(1)
		s.node(1).losePower()
		s.node(1).start()
		s.node(3).start()
		s.requireOffline()
		s.node(2).start()
		s.awaitLeader(2)
		s.converge()
		s.require(s.holds(1, m), "the record is lost")
	})
}

// KAFKA-13091.
func TestAShrinkAloneCompletesAWaitingWrite(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		s.sever(3, 1)
		s.write(acksAll)
		s.require(slices.Equal(s.partition(0).ISR, []int32{1, 2}), "the ISR is %v", s.partition(0).ISR)
	})
}

// KAFKA-4485 and KAFKA-7152.
func TestHealthyFollowersStayInSyncWhetherBusyOrIdle(t *testing.T) {
	settings := plain(3, 2)
	settings.segmentBytes = 1 << 20
	play(t, settings, func(s scene) {
		p := s.newProducer(0, acksOne, false)
		for at := ms; at < 2*maxLag; at += ms {
			s.after(at, func() { p.send(s.newMessage(0, false)) })
		}
		s.runFor(10 * maxLag)
		s.write(acksAll)
		s.require(s.partition(0).PartitionEpoch == 0, "the ISR has changed")
	})
}

// KAFKA-14704 and KAFKA-13141.
func TestADeposedLeadersTailIsNeverVisible(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		s.write(acksAll)
		reconnect := s.sever(1, 2, 3, controllerEnd)
		tail := s.write(acksOne)
		s.awaitLeader(2)
		s.fill(acksAll)
		reconnect()
		s.await("broker 1 to catch up", func() bool {
			visible := s.node(1).process.readCommitted(s.node(1).replica(0), 0)
			s.require(!slices.ContainsFunc(visible, func(r stored) bool { return r.message == tail }), "the tail is visible")
			return s.ledgers[0].isWhole()
		})
	})
}

// KAFKA-18723.
func TestAStalledReplyDeliversNothingWrittenSince(t *testing.T) {
	play(t, plain(3, 1), func(s scene) {
		s.write(acksAll)
		s.runFor(50 * ms)
		s.node(3).process.stallMetadata()
		resumeTo2, resumeTo3 := s.block(1, 2), s.block(1, 3)
		s.write(acksOne)
		s.controller.commit(meta.Fence{Brokers: []meta.Member{{ID: 1, BrokerEpoch: s.node(1).process.epoch}}})
		s.awaitLeader(2)
		resumeTo2()
		replacement := s.write(acksOne)
		s.await("broker 1 to truncate and refill", func() bool { return s.holds(1, replacement) })

		stalled := s.node(3).process.diallers[0].conn
		s.require(stalled != nil && len(stalled.down.queue) > 0, "no reply is under way")
		resumeTo3()
		s.await("the connection to break", func() bool { return stalled.follower.conn != stalled })
		s.require(s.log(3).EndOffset() == 1, "broker 3 has stored what was cut")
	})
}

// KIP-207 and KAFKA-2334.
func TestTheLatestOffsetDoesNotFallAcrossAFailover(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		latest := func(id int32) (int64, error) {
			found, err := s.node(id).replica(0).FindOffset(live.Reader{LeaderEpoch: live.AnyEpoch}, live.Latest)
			return found.Offset, err
		}
		s.writeUnannounced()
		before, err := latest(1)
		s.requireError(err, nil)
		reconnect := s.sever(2, 3)
		s.node(1).kill()
		s.awaitLeader(2)
		_, err = latest(2)
		s.requireError(err, kerr.OffsetNotAvailable)
		reconnect()
		s.await("the same answer", func() bool {
			after, _ := latest(2)
			return after == before
		})
	})
}

// Jepsen's test of Bufstream 0.1.0, stuck consumers.
func TestRecordsAreReadableAfterARestartWithoutNewWrites(t *testing.T) {
	for _, settings := range []settings{plain(1, 1), plain(3, 2)} {
		play(t, settings, func(s scene) {
			s.fill(acksAll)
			end := s.log(1).EndOffset()
			for _, n := range s.nodes {
				n.kill()
				n.start()
			}
			readable := func() bool { return !s.ledgers[0].unsettled() && s.log(1).HighWatermark() == end }
			s.runFor(10 * ms)
			s.require(s.runUntil(sessionTimeout, readable), "acknowledged records stay hidden")
		})
	}
}

func TestAFollowerThatCouldNotSyncAcknowledgesLater(t *testing.T) {
	settings := plain(2, 1)
	settings.flushMessages = 1
	play(t, settings, func(s scene) {
		undo := s.node(2).exhaustDescriptors()
		s.write(acksAll)
		undo()
		s.awaitISR(1, 2)
	})
}

func TestALeaderThatCouldNotReadFeedsItsFollowerLater(t *testing.T) {
	play(t, plain(2, 1), func(s scene) {
		s.node(2).kill()
		s.fill(acksAll)
		s.runFor(30 * time.Second) // The leader closes its old segments.
		undo := s.node(1).exhaustDescriptors()
		s.node(2).start()
		s.runFor(time.Second)
		s.require(s.log(2).EndOffset() == 0, "the leader could read")
		undo()
		s.awaitISR(1, 2)
	})
}
