package failure

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

// Each node has a port on two bridges: one for clients, and one for its peers.
// The addresses are those reserved for documentation.
const (
	clientBridge, clientSubnet = "clients", "192.0.2."
	peerBridge, peerSubnet     = "peers", "198.51.100."
)

func TestABrokerThatIsCutOffAndHealedLosesNothing(t *testing.T) {
	t.Parallel()
	if !sandbox(t, "mount", "nsenter") {
		return
	}
	s := startOnOwnNetworks(t)
	stream := s.startStream()
	outage := func(id int32, bridges ...string) {
		for _, bridge := range bridges {
			run(t, "ip", "link", "set", port(bridge, id), "nomaster")
		}
		s.awaitSuccessor(id)
		s.awaitReplaced(streamTopic, id)
		stream.advance()
		for _, bridge := range bridges {
			run(t, "ip", "link", "set", port(bridge, id), "master", bridge)
		}
		s.electPreferred(streamTopic)
	}
	// The controller leads a partition too, and clients can still write to it.
	outage(s.controller(), peerBridge)
	outage(s.brokersBut(s.controller())[0], peerBridge, clientBridge)
	stream.verify()
}

func port(bridge string, id int32) string { return fmt.Sprint(bridge, id) }

// startOnOwnNetworks starts three nodes, each in a network namespace.
func startOnOwnNetworks(t *testing.T) site {
	dir := t.TempDir()
	run(t, "mount", "-t", "tmpfs", "tmpfs", "/run") // where ip keeps the namespaces' names
	for _, bridge := range []string{clientBridge, peerBridge} {
		run(t, "ip", "link", "add", bridge, "up", "type", "bridge")
	}
	run(t, "ip", "address", "add", clientSubnet+"254/24", "dev", clientBridge)

	s := site{t: t}
	var voters []string
	for id := int32(1); id <= 3; id++ {
		n := cluster.Node{
			ID: id, IsBroker: true, IsController: true, Dir: filepath.Join(dir, fmt.Sprint("node-", id)),
			ClientAddress: fmt.Sprint(clientSubnet, id, ":9092"), PeerAddress: fmt.Sprint(peerSubnet, id, ":9093"),
		}
		s.nodes = append(s.nodes, n)
		voters = append(voters, fmt.Sprint(id, "@", n.PeerAddress))
	}
	for _, n := range s.nodes {
		launchIn(t, wire(t, n.ID), n, append([]string{
			fmt.Sprint("node.id=", n.ID),
			"log.dirs=" + n.DataDir(),
			"listeners=PLAINTEXT://" + n.ClientAddress + ",CONTROLLER://" + n.PeerAddress,
			"controller.quorum.voters=" + strings.Join(voters, ","),
		}, brisk...))
	}
	t.Cleanup(s.reviewLogs)
	for _, n := range s.nodes {
		s.awaitLogged(n.ID, "broker started")
	}
	return s
}

// wire makes a node's namespace, joins it to the bridges, and returns the
// command that enters it.
func wire(t *testing.T, id int32) (enter []string) {
	name := fmt.Sprint("node", id)
	run(t, "ip", "netns", "add", name)
	enter = []string{"nsenter", "--net=/run/netns/" + name}
	inside := func(args ...string) { run(t, append(append(enter, "ip"), args...)...) }
	inside("link", "set", "lo", "up")
	for bridge, subnet := range map[string]string{clientBridge: clientSubnet, peerBridge: peerSubnet} {
		run(t, "ip", "link", "add", port(bridge, id), "up", "master", bridge, "type", "veth", "peer", "name", bridge, "netns", name)
		inside("address", "add", fmt.Sprint(subnet, id, "/24"), "dev", bridge)
		inside("link", "set", bridge, "up")
	}
	return enter
}

func launchIn(t *testing.T, enter []string, n cluster.Node, settings []string) {
	testkit.Must(t, os.Mkdir(n.Dir, 0o755))
	properties := filepath.Join(n.Dir, "server.properties")
	testkit.Must(t, os.WriteFile(properties, []byte(strings.Join(settings, "\n")), 0o644))
	log, err := os.Create(n.LogFile())
	testkit.Must(t, err)
	defer log.Close()
	node := exec.CommandContext(t.Context(), enter[0], append(enter[1:], program, "broker", properties)...)
	node.Stdout, node.Stderr = log, log
	testkit.Must(t, node.Start())
	t.Cleanup(func() { _ = node.Wait() }) // the end of the test's context has killed it
}
