package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"

	"github.com/highwater-log/highwater/replica/config"
)

const (
	layoutFile   = "cluster.json"
	layoutFormat = 1
	// With more nodes, client ports would run into the second listeners.
	maxNodes = config.PeerPortOffset

	metricsSetting    = "metrics.listener"
	metricsPortOffset = 2 * config.PeerPortOffset
	// proxiedPortOffset is where a second listener moves when a proxy takes its port.
	proxiedPortOffset = 3 * config.PeerPortOffset
)

// A Node is one process of a cluster.
type Node struct {
	ID                     int32 // from 1; dedicated controllers follow the brokers
	IsBroker, IsController bool
	Rack                   string
	ClientAddress          string // empty on a dedicated controller
	PeerAddress            string
	MetricsAddress         string // empty unless it serves metrics
	Dir                    string
	PID                    int // 0 while it is down

	peerListener string // PeerAddress, unless a proxy is there
}

// DataDir returns the folder of the node's logs.
func (n Node) DataDir() string { return filepath.Join(n.Dir, "data") }

// LogFile returns the file that takes the node's output.
func (n Node) LogFile() string { return filepath.Join(n.Dir, "server.log") }

func (n Node) propertiesFile() string { return filepath.Join(n.Dir, "server.properties") }
func (n Node) pidFile() string        { return filepath.Join(n.Dir, "pid") }

func (n Node) roles() string {
	switch {
	case n.IsBroker && n.IsController:
		return "broker,controller"
	case n.IsBroker:
		return "broker"
	}
	return "controller"
}

// A layout is what a folder records of its cluster. The nodes and their files
// follow from it.
type layout struct {
	Format      int               `json:"format"`
	Dir         string            `json:"dir"` // absolute
	Brokers     int               `json:"brokers"`
	Controllers int               `json:"controllers"`
	Port        int               `json:"port"`
	Kafka       string            `json:"kafka,omitempty"` // its home, if the nodes are Kafka's
	Chain       bool              `json:"chain,omitempty"`
	Metrics     bool              `json:"metrics,omitempty"`
	Links       bool              `json:"links,omitempty"`
	Settings    map[string]string `json:"settings"`

	// outdated is set when the files in Dir were written for another layout.
	outdated bool
}

func (l layout) program(binary string) program {
	if l.Kafka != "" {
		return kafka{l.Kafka}
	}
	if l.Chain {
		return chain{highwater{binary}}
	}
	return highwater{binary}
}

func readLayout(dir string) (layout, error) {
	path := filepath.Join(dir, layoutFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return layout{}, err
	}
	var l layout
	if err = json.Unmarshal(text, &l); err == nil && l.Format != layoutFormat {
		return layout{}, &SpecError{fmt.Errorf("%s has format %d, and this version reads %d", path, l.Format, layoutFormat)}
	}
	if err == nil {
		err = l.checkShape()
	}
	if err != nil {
		return layout{}, &SpecError{fmt.Errorf("%s is damaged: %w", path, err)}
	}
	// A copy of a folder must not run on the original's data.
	if !sameFile(l.Dir, dir) {
		l.outdated = true
		l.Dir, err = filepath.Abs(dir)
	}
	return l, err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (l layout) checkShape() error {
	switch highest := math.MaxUint16 - config.PeerPortOffset - l.Brokers - l.Controllers + 1; {
	case l.Brokers < 1:
		return fmt.Errorf("a cluster needs at least 1 broker, not %d", l.Brokers)
	case l.Controllers < 0:
		return fmt.Errorf("the number of controllers cannot be %d", l.Controllers)
	case l.Controllers > maxNodes-l.Brokers:
		return fmt.Errorf("a local cluster has at most %d nodes", maxNodes)
	case l.Port < 0 || l.Port > highest:
		return fmt.Errorf("the first port must be from 0 to %d, not %d", highest, l.Port)
	}
	return nil
}

func (l layout) nodes() []Node {
	nodes := make([]Node, l.Brokers+l.Controllers)
	for i := range nodes {
		n := Node{
			ID:             int32(i + 1),
			IsBroker:       i < l.Brokers,
			IsController:   i >= l.Brokers || l.Controllers == 0,
			Rack:           fmt.Sprintf("rack-%d", i+1),
			PeerAddress:    loopback(l.Port + config.PeerPortOffset + i),
			MetricsAddress: shiftPort(l.Settings[metricsSetting], i),
			Dir:            filepath.Join(l.Dir, fmt.Sprintf("node-%d", i+1)),
		}
		if n.peerListener = n.PeerAddress; l.Links {
			n.peerListener = loopback(l.Port + proxiedPortOffset + i)
		}
		if n.IsBroker {
			n.ClientAddress = loopback(l.Port + i)
		}
		if l.Metrics && n.MetricsAddress == "" {
			n.MetricsAddress = loopback(l.Port + metricsPortOffset + i)
		}
		if rack, ok := l.Settings["broker.rack"]; ok {
			n.Rack = rack
		}
		nodes[i] = n
	}
	return nodes
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// shiftPort gives each node a port of its own, counting up from the address.
func shiftPort(address string, by int) string {
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.Atoi(portText)
	if err != nil || port == 0 {
		return address
	}
	return net.JoinHostPort(host, strconv.Itoa(port+by))
}

var reserved = []string{
	"node.id", "broker.id", "process.roles", "log.dirs", "log.dir", "listeners", "advertised.listeners",
	"controller.listener.names", "inter.broker.listener.name", "listener.security.protocol.map",
	"controller.quorum.voters", "controller.quorum.bootstrap.servers",
}

// IsReserved reports whether a setting is one that the cluster chooses for each
// node, and that a Spec therefore may not hold.
func IsReserved(name string) bool { return slices.Contains(reserved, name) }

// entries returns the contents of a node's server.properties.
func (l layout) entries(n Node) []config.Entry {
	var voters []string
	for _, other := range l.nodes() {
		if other.IsController {
			voters = append(voters, fmt.Sprintf("%d@%s", other.ID, other.PeerAddress))
		}
	}
	listeners := "CONTROLLER://" + n.peerListener
	if l.Kafka != "" && !n.IsController { // Kafka replicates on the client listener, and refuses the other.
		listeners = "PLAINTEXT://" + n.ClientAddress
	} else if n.IsBroker {
		listeners = "PLAINTEXT://" + n.ClientAddress + "," + listeners
	}
	entries := []config.Entry{
		{Name: "node.id", Value: strconv.Itoa(int(n.ID))},
		{Name: "process.roles", Value: n.roles()},
		{Name: "controller.quorum.voters", Value: strings.Join(voters, ",")},
		{Name: "listeners", Value: listeners},
		{Name: "controller.listener.names", Value: "CONTROLLER"},
		{Name: "log.dirs", Value: n.DataDir()},
		{Name: "broker.rack", Value: n.Rack},
		{Name: "offsets.topic.replication.factor", Value: strconv.Itoa(min(l.Brokers, 3))},
	}
	if l.Links {
		entries = append(entries, config.Entry{Name: "advertised.listeners", Value: "CONTROLLER://" + n.PeerAddress})
	}
	for _, name := range slices.Sorted(maps.Keys(l.Settings)) {
		if name != metricsSetting {
			entries = append(entries, config.Entry{Name: name, Value: l.Settings[name]})
		}
	}
	if n.MetricsAddress != "" {
		entries = append(entries, config.Entry{Name: metricsSetting, Value: n.MetricsAddress})
	}
	return entries
}

// write creates the folder's files. It keeps a server.properties that is
// current, since its owner may have edited it.
func (l layout) write() error {
	for _, n := range l.nodes() {
		if _, err := os.Stat(n.propertiesFile()); err == nil && !l.outdated {
			continue
		}
		if err := writeProperties(n.propertiesFile(), l.entries(n), l.program("").encoding()); err != nil {
			return err
		}
	}
	if !l.outdated {
		return nil
	}
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(l.Dir, layoutFile)
	if err := os.WriteFile(path+".tmp", append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

func writeProperties(path string, entries []config.Entry, encoding properties.Encoding) error {
	p := properties.NewProperties()
	p.DisableExpansion, p.WriteSeparator = true, "="
	for _, e := range entries {
		if _, _, err := p.Set(e.Name, e.Value); err != nil {
			return err
		}
	}
	var text bytes.Buffer
	if _, err := p.Write(&text, encoding); err != nil {
		return err
	}
	content := text.Bytes()
	if encoding == properties.ISO_8859_1 { // The library escapes what Latin-1 lacks, but writes the rest in UTF-8.
		var err error
		if content, err = charmap.ISO8859_1.NewEncoder().Bytes(content); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
