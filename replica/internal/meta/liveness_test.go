package meta

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func (c *cluster) beat(l *Liveness, id int32, at int) Command {
	command, _ := l.Heard(c.Image, Heartbeat{Broker: id, BrokerEpoch: c.Brokers[id].Epoch, Applied: c.Version}, second(at))
	return command
}

func TestSilentBrokersAreFencedTogetherAfterOneSession(t *testing.T) {
	c := newPartition(t, 1)
	l := NewLiveness(9*time.Second, second(0))
	for now := 1; now <= 9; now++ {
		if c.beat(l, 1, now); l.Expired(c.Image, second(now)) != nil {
			t.Fatalf("fenced after %d s", now)
		}
	}
	if fence, _ := l.Expired(c.Image, second(10)).(Fence); !slices.Equal(fence.Brokers, c.members([]int32{2, 3})) {
		t.Fatalf("%+v", fence)
	}
}

func TestTheControllersOwnPauseFencesNobody(t *testing.T) {
	c := newCluster(t, "")
	l := NewLiveness(9*time.Second, second(0))
	for now := 60; now <= 69; now++ {
		if l.Expired(c.Image, second(now)) != nil {
			t.Fatalf("fenced at %d s", now)
		}
	}
	if l.Expired(c.Image, second(70)) == nil {
		t.Fatal("the session never ends")
	}
}

func TestAHeartbeatUnfencesOnceTheRegistrationIsApplied(t *testing.T) {
	c := newCluster(t, "")
	l := NewLiveness(9*time.Second, second(0))
	epoch := c.do(c.registration(1, crashed)).BrokerEpoch
	if command, _ := l.Heard(c.Image, Heartbeat{Broker: 1, BrokerEpoch: epoch, Applied: epoch - 1}, second(1)); command != nil {
		t.Errorf("%+v", command)
	}
	if _, o := l.Heard(c.Image, Heartbeat{Broker: 1, BrokerEpoch: epoch - 1, Applied: epoch}, second(1)); o.Code != kerr.StaleBrokerEpoch.Code {
		t.Errorf("%+v", o)
	}
	if command := c.beat(l, 1, 1); command != (Unfence{Broker: 1, BrokerEpoch: epoch}) {
		t.Errorf("%+v", command)
	}
}

func TestARegistrationWaitsUntilThePreviousProcessIsProvenDeadOrAlive(t *testing.T) {
	c := newCluster(t, "")
	l := NewLiveness(9*time.Second, second(0))
	rival := c.registration(1, crashed)
	expect := func(r Register, gone bool, at int, want Admission) {
		t.Helper()
		if got := l.Admit(c.Image, r, gone, second(at)); got != want {
			t.Errorf("at %d s: %d, want %d", at, got, want)
		}
	}
	expect(rival, true, 1, Admitted)
	expect(c.registration(1, clean), false, 1, Admitted)
	expect(rival, false, 1, Postponed)
	c.beat(l, 1, 2)
	expect(rival, false, 2, Postponed)
	c.beat(l, 1, 4)
	expect(rival, false, 4, Duplicate)
	expect(rival, false, 14, Admitted)
}

func TestShutdownIsCompleteWhenEveryUnfencedBrokerKnows(t *testing.T) {
	c := newPartition(t, 1)
	l := NewLiveness(9*time.Second, second(0))
	c.fence(3)
	c.do(BeginShutdown{Broker: 1, BrokerEpoch: c.Brokers[1].Epoch})
	for _, id := range []int32{1, 2} {
		if l.ShutdownComplete(c.Image, 1) {
			t.Fatalf("complete before broker %d knows", id)
		}
		c.beat(l, id, 1)
	}
	if !l.ShutdownComplete(c.Image, 1) {
		t.Fatal("never complete")
	}
	if c.fence(1); c.beat(l, 1, 2) != nil {
		t.Error("a broker that has shut down is unfenced again")
	}
}
