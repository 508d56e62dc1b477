package failure

import (
	"syscall"
	"testing"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

// onBothShapes runs a test on three brokers that are the controllers too, and on
// three that have dedicated ones.
func onBothShapes(t *testing.T, settings []string, test func(*testing.T, localSite)) {
	t.Parallel()
	for name, controllers := range map[string]int{"combined": 0, "dedicated": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, startSite(t, 3, controllers, settings...))
		})
	}
}

// smallSegments makes recovery and truncation cross segments.
const smallSegments = "internal.segment.bytes=131072"

func TestKillingLeadersAndControllersLosesNothing(t *testing.T) {
	onBothShapes(t, nil, func(t *testing.T, s localSite) {
		stream := s.startStream(smallSegments)
		outage := func(id int32) {
			s.kill(id)
			s.awaitSuccessor(id)
			stream.advance()
			s.restart(id)
		}
		for range 3 {
			outage(s.leader(streamTopic))
			s.awaitInSync(streamTopic)
			outage(s.controller())
		}
		stream.verify()
	})
}

func TestKillingALeaderAndTheControllerAtOnceLosesNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, 3)
	stream := s.startStream()
	for range 3 {
		leader, controller := s.leader(streamTopic), s.controller()
		s.kill(controller)
		s.kill(leader)
		stream.advance()
		s.restart(leader, controller)
	}
	stream.verify()
}

func TestALeaderThatRestartsWithinItsSessionLosesNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, 0, append([]string{"broker.fence.on.disconnect=false"}, brisk...)...)
	stream := s.startStream()
	for range 2 {
		leader := s.leader(streamTopic)
		s.kill(leader)
		s.restart(leader)
		stream.advance()
	}
	stream.verify()
}

func TestPausingLeadersAndControllersLosesNothing(t *testing.T) {
	onBothShapes(t, brisk, func(t *testing.T, s localSite) {
		stream := s.startStream()
		pause := func(id int32) {
			testkit.Must(t, s.Signal(id, syscall.SIGSTOP))
			s.awaitSuccessor(id)
			s.awaitReplaced(streamTopic, id)
			stream.advance()
			testkit.Must(t, s.Signal(id, syscall.SIGCONT))
			stream.advance()
		}
		pause(s.leader(streamTopic))
		s.awaitInSync(streamTopic)
		pause(s.controller())
		stream.verify()
	})
}

func TestKillingTheWholeClusterLosesNothing(t *testing.T) {
	onBothShapes(t, nil, func(t *testing.T, s localSite) {
		stream := s.startStream(smallSegments)
		var all []int32
		for _, n := range s.nodes {
			all = append(all, n.ID)
		}
		for range 3 {
			testkit.Must(t, s.Kill())
			s.restart(all...)
			stream.advance()
		}
		stream.verify()
	})
}
