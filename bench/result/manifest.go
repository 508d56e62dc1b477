// Package result reads and writes a run's folder: what was planned (run.json),
// what each trial measured (trials.csv) and the detail behind each row
// (trials/). docs/results.md describes the files.
package result

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Format is the version of the files. It rises only when an older reader would
// misread them; a new field or column does not raise it.
const Format = 1

// Run is the content of a run's folder, without the per-trial detail.
type Run struct {
	Manifest
	Trials []Trial // those that finished: a prefix of Order
}

// Manifest is run.json. It holds no host name, user name or absolute path.
type Manifest struct {
	Format         int             `json:"format"`
	Suite          Suite           `json:"suite"`
	Command        string          `json:"command"` // runs the same plan, in a POSIX shell
	Seed           uint64          `json:"seed"`
	Binary         Binary          `json:"binary"`
	Machine        Machine         `json:"machine"`
	Kafka          *Kafka          `json:"kafka,omitempty"`    // if the run started one
	Security       string          `json:"security,omitempty"` // protocol and mechanism towards running clusters
	Profiled       bool            `json:"profiled,omitempty"` // see ReadProfiles
	Started        time.Time       `json:"started"`
	Ended          *Ending         `json:"ended,omitempty"` // absent while running, and after a kill
	Resumed        []Resumption    `json:"resumed,omitempty"`
	WarmUps        []WarmUp        `json:"warm_ups,omitempty"`
	Search         *Search         `json:"search,omitempty"`
	OMB            []OMBKey        `json:"omb,omitempty"` // if the suite came from OMB's files
	Configurations []Configuration `json:"configurations"`
	Order          []Slot          `json:"order"`
}

// Configuration is one point of the sweep.
type Configuration struct {
	Values []string `json:"values"` // one for each axis; of one that its part lacks, the fixed value, if it has one
	// Settings, Broker and Topic are what the harness, the nodes and the topics were given.
	Settings map[string]string `json:"settings"`
	Broker   map[string]string `json:"broker,omitempty"`
	Topic    map[string]string `json:"topic,omitempty"`
	// SharesMachine says that the brokers ran beside the load generator.
	SharesMachine bool `json:"shares_machine"`
	// ReadBack is absent before the configuration's first trial, and if a running cluster would not tell.
	ReadBack *ReadBack `json:"read_back,omitempty"`
}

// ReadBack is the settings in effect, as the cluster told them.
type ReadBack struct {
	Broker map[string]string `json:"broker"`
	Topic  map[string]string `json:"topic"`
}

// Kafka identifies the Apache Kafka that a run started.
type Kafka struct {
	Version     string `json:"version"`
	Java        string `json:"java"`
	JavaOptions string `json:"java_options"`
}

// WarmUp is the load that one Kafka cluster was given before its trials.
type WarmUp struct {
	Configurations []int     `json:"configurations"` // those that use the cluster
	BeforeTrial    int       `json:"before_trial"`
	Seconds        float64   `json:"seconds"`
	MBPerSecond    []float64 `json:"mb_per_s"` // of each round
	// Settled says that throughput had stopped climbing. Otherwise the cap ended the warm-up.
	Settled bool `json:"settled"`
}

// Resumption is a point at which an interrupted run was taken up again.
type Resumption struct {
	At          time.Time `json:"at"`
	Trials      int       `json:"trials"`                // finished before it
	Differences []string  `json:"differences,omitempty"` // in machine or binary, from the run's beginning
}

// Slot is a planned trial. Both numbers count from 1.
type Slot struct {
	Configuration int `json:"configuration"`
	Repeat        int `json:"repeat"`
}

// Binary identifies the program that generated the load and ran the brokers.
type Binary struct {
	Version  string `json:"version"`
	Revision string `json:"revision,omitempty"`
	Modified bool   `json:"modified,omitempty"` // built with uncommitted changes
	SHA256   string `json:"sha256"`
	Go       string `json:"go"`
}

// Machine describes where the harness ran. What could not be found out is empty.
type Machine struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
	// TCPCongestionControl is the system's default.
	TCPCongestionControl string `json:"tcp_congestion_control,omitempty"`
	// FileSystem held the logs of the brokers that the run started.
	FileSystem   string `json:"file_system,omitempty"`
	LogsInMemory bool   `json:"logs_in_memory,omitempty"`
}

// Ending says how far a run got, which tells a short trials.csv from a cut one.
type Ending struct {
	At     time.Time `json:"at"`
	Trials int       `json:"trials"`
}

// Invalid counts the trials whose figures must not be used.
func (r *Run) Invalid() int {
	invalid := 0
	for _, t := range r.Trials {
		if !t.Valid {
			invalid++
		}
	}
	return invalid
}

// check makes sure that every index in the manifest can be followed.
func (m *Manifest) check() error {
	if len(m.Configurations) == 0 || len(m.Order) == 0 {
		return errors.New("it plans no trials")
	}
	for i, c := range m.Configurations {
		if len(c.Values) != len(m.Suite.Sweep) {
			return fmt.Errorf("configuration %d has %d values for %d swept settings", i+1, len(c.Values), len(m.Suite.Sweep))
		}
	}
	for _, w := range m.WarmUps {
		if slices.ContainsFunc(w.Configurations, func(c int) bool { return c < 1 || c > len(m.Configurations) }) {
			return fmt.Errorf("a warm-up names configurations %v of %d", w.Configurations, len(m.Configurations))
		}
	}
	for i, slot := range m.Order {
		if slot.Configuration < 1 || slot.Configuration > len(m.Configurations) {
			return fmt.Errorf("trial %d names configuration %d of %d", i+1, slot.Configuration, len(m.Configurations))
		}
	}
	return cmp.Or(m.checkParts(), m.checkPredictions())
}

// Label tells a configuration, numbered from 1, from the others: "acks=1 rate=max".
// It is empty if nothing is swept.
func (m *Manifest) Label(configuration int) string {
	return m.label(m.Configurations[configuration-1].Values)
}

func (m *Manifest) label(values []string) string {
	var pairs []string
	for _, i := range m.axes(values) {
		pairs = append(pairs, m.Suite.Sweep[i].Name+"="+values[i])
	}
	return strings.Join(pairs, " ")
}
