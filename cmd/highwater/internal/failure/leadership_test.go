package failure

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestSIGTERMHandsLeadershipOverBeforeExit(t *testing.T) {
	// With these settings nothing else can move a leader before the test ends.
	settings := []string{"broker.fence.on.disconnect=false", "broker.session.timeout.ms=3600000", "replica.lag.time.max.ms=3600000"}
	onBothShapes(t, settings, func(t *testing.T, s localSite) {
		stream := s.startStream()
		for _, n := range s.nodes {
			s.electPreferred(streamTopic)
			s.stop(n.ID)
			s.awaitReplaced(streamTopic, n.ID)
			stream.advance()
			s.restart(n.ID)
		}
		stream.verify()
	})
}

func TestAPreferredLeaderReturnsByItself(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, 0, "leader.imbalance.check.interval.seconds=1")
	stream := s.startStream()
	preferred := s.leader(streamTopic)
	s.kill(preferred)
	s.awaitReplaced(streamTopic, preferred)
	stream.advance()
	s.restart(preferred)
	s.awaitPartitions(s.brokersBut(), streamTopic, ledByPreferred)
	stream.verify()
}

func TestHealthyPartitionsServeWithoutAControllerQuorum(t *testing.T) {
	t.Parallel()
	const session = 3 * time.Second
	s := startSite(t, 3, 3, fmt.Sprint("broker.session.timeout.ms=", session.Milliseconds()), "broker.heartbeat.interval.ms=200")
	stream := s.startStream()
	s.kill(4)
	s.kill(5)
	for lost := time.Now(); time.Since(lost) < session*3/2; {
		stream.advance()
	}
	for _, id := range s.brokersBut() {
		s.awaitLogged(id, "no controller is active")
	}
	stream.advance()
	if len(s.readAll(streamTopic, 0)) == 0 {
		t.Error("a new consumer reads nothing")
	}
	s.restart(4, 5)
	s.createTopic("later", 1)
	stream.verify()
}

func TestOnlyAnUncleanElectionTradesRecordsForAvailability(t *testing.T) {
	t.Parallel()
	const on, off = "unclean.leader.election.enable=true", "unclean.leader.election.enable=false"
	for name, settings := range map[string]struct{ broker, bold, safe []string }{
		"on for a topic":     {bold: []string{on}},
		"on for the brokers": {broker: []string{on}, safe: []string{off}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const complete, stale, controller = 1, 2, 3
			s := startSite(t, 2, 1, settings.broker...)
			s.createTopic("bold", 1, settings.bold...)
			s.createTopic("safe", 1, settings.safe...)
			s.write("shared", "bold", "safe")
			s.awaitIdenticalReplicas("bold")
			s.kill(stale)
			s.write("alone", "bold", "safe")
			s.stop(complete)

			s.restart(stale)
			s.write("after", "bold")
			s.awaitLogged(controller, "unclean leader election", "topic=bold")
			s.awaitPartitions([]int32{stale}, "safe", func(p partition) bool { return p.Leader == -1 })

			s.restart(complete)
			s.write("after", "safe")
			s.requireValues("bold", "shared", "after")
			s.requireValues("safe", "shared", "alone", "after")
			s.awaitLogged(complete, "committed records are lost", "partition=bold-0 from=1 to=2")
			if s.hasLogged(controller, "unclean leader election", "topic=safe") {
				t.Error("the controller reports an unclean election where it is off")
			}
		})
	}
}

// requireValues checks what every replica of partition 0 holds.
func (s site) requireValues(topic string, want ...string) {
	s.t.Helper()
	s.awaitIdenticalReplicas(topic)
	var got []string
	for _, r := range s.readAll(topic, 0) {
		got = append(got, string(r.Value))
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("topic %s holds %q, want %q", topic, got, want)
	}
}
