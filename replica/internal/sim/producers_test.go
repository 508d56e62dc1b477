package sim

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/engine"
)

// Jepsen's test of Redpanda 21.10.1, its issue 3039.
func TestARetryGetsItsOriginalOffsetFromTheNextLeader(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		s.block(1, clientEnd)
		p := s.newProducer(0, acksAll, true)
		b := p.send(s.newMessage(0, false))
		s.await("the commit", func() bool { return s.log(1).HighWatermark() == 1 })
		s.node(1).kill()
		s.awaitLeader(2)
		s.write(acksAll)
		s.await("the retry", func() bool { return !p.busy() })
		s.require(b.attempts > 1 && b.offset == 0, "attempt %d got offset %d", b.attempts, b.offset)
		s.require(s.log(2).EndOffset() == 2, "the retry was appended")
	})
}

// Jepsen's test of Redpanda 21.10.1, its issue 3003.
func TestAnOffsetKeepsOneValueThroughPausesAndKills(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		s.stormy = true
		s.startLoad()
		for range 3 {
			s.await("a full ISR", s.ledgers[0].isWhole)
			s.runFor(500 * ms)
			paused := s.partition(0).Leader
			resume := s.node(paused).process.pause()
			s.await("another leader", func() bool { return s.partition(0).Leader != paused })
			s.runFor(100 * ms)
			resume()
			successor := s.node(s.partition(0).Leader)
			successor.kill()
			s.runFor(100 * ms)
			successor.start()
		}
		s.require(s.summary.Acknowledged > 0 && s.summary.ExcusedElections == 0, "nothing is promised: %+v", s.summary)
	})
}

// KAFKA-15591.
func TestASecondBatchCannotOvertakeTheFirstOnANewPartition(t *testing.T) {
	play(t, plain(3, 2), func(s scene) {
		next := s.node(2).process
		resume := next.stallMetadata()
		s.node(1).kill()
		s.await("an election", func() bool { return s.partition(0).Leader == 2 })
		p := s.newProducer(0, acksAll, true)
		first := p.send(s.newMessage(0, false))
		s.await("a refusal", func() bool { return !first.waiting })
		s.requireError(first.err, kerr.NotLeaderForPartition)

		resume()
		next.run(func() { next.receive(s.controller.image) })
		second := p.send(s.newMessage(0, false))
		s.await("another refusal", func() bool { return !second.waiting })
		s.requireError(second.err, engine.ErrOutOfOrderSequence)
		s.await("the retries", func() bool { return !p.busy() })
		s.require(first.offset == 0 && second.offset == 1, "the batches land at %d and %d", first.offset, second.offset)
	})
}
