package failure

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

const descriptorLimit = 256

func startShortOfDescriptors(t *testing.T) localSite {
	s := startSite(t, 1, 0)
	s.restartUnder(1, fmt.Sprint("-n ", descriptorLimit))
	return s
}

func TestPartitionsPastTheDescriptorLimitAreRefused(t *testing.T) {
	t.Parallel()
	s := startShortOfDescriptors(t)
	stream := s.startStream()
	reply, err := s.admin().CreateTopic(testkit.Bounded(t, patience), descriptorLimit, 1, nil, "wide")
	if !errors.Is(err, kerr.PolicyViolation) || !strings.Contains(reply.ErrMessage, "ulimit -n") {
		t.Errorf("creating too many partitions: %v, %q; want a refusal that names ulimit -n", err, reply.ErrMessage)
	}
	s.createTopic("narrow", 1)
	stream.verify()
}

func TestConnectionsPastTheDescriptorLimitLeaveTheBrokerServing(t *testing.T) {
	t.Parallel()
	s := startShortOfDescriptors(t)
	stream := s.startStream()
	admin := s.admin()
	_, err := admin.CreateTopic(testkit.Bounded(t, patience), 1, 1, nil, "before")
	testkit.Must(t, err)

	conns := s.connect(1, descriptorLimit+20)
	s.awaitLogged(1, "connection", "ulimit -n")
	stream.advance()
	// New partitions need descriptors too: the broker has kept some, or says no.
	reply, err := admin.CreateTopic(testkit.Bounded(t, patience), 10, 1, nil, "during")
	if err != nil && !strings.Contains(reply.ErrMessage, "ulimit -n") {
		t.Errorf("creating a topic: %v, %q; want success or a refusal that names ulimit -n", err, reply.ErrMessage)
	}
	stream.advance()

	hangUp(conns)
	s.write("served", "before")
	stream.verify()
}

// connect opens connections to a broker, and sends nothing.
func (s site) connect(broker int32, count int) (conns []net.Conn) {
	s.t.Helper()
	s.t.Cleanup(func() { hangUp(conns) })
	for range count {
		conn, err := net.DialTimeout("tcp", s.node(broker).ClientAddress, patience)
		testkit.Must(s.t, err)
		conns = append(conns, conn)
	}
	return conns
}

func hangUp(conns []net.Conn) {
	for _, conn := range conns {
		_ = conn.Close()
	}
}
