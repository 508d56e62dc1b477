package cluster

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/highwater-log/highwater/replica/config"
)

// A Spec describes a cluster to start.
type Spec struct {
	Dir    string
	Binary string // the highwater program; empty is this one
	// KafkaHome, a folder with libs/*.jar, makes the nodes Apache Kafka's. See FindKafka.
	KafkaHome string
	// Chain makes the nodes those of the bare chain, which takes no settings and has no controllers.
	Chain       bool
	Brokers     int
	Controllers int // dedicated ones; with 0, every broker is a controller too
	Port        int // the first broker's; 0 takes the folder's or, for a new cluster, free ports
	// Settings apply to every node, above those that the folder records.
	Settings []config.Entry
	// Metrics makes each node of a new highwater cluster serve metrics and
	// profiles, at its MetricsAddress.
	Metrics bool
	// Links routes the traffic between the nodes of a new highwater cluster
	// through this process, for SetLinks.
	Links bool
	// Detached nodes outlive this process. Others die with it, even after kill -9.
	Detached bool
}

// A SpecError is a fault in what was asked for, found before any node started.
type SpecError struct{ err error }

func (e *SpecError) Error() string { return e.err.Error() }
func (e *SpecError) Unwrap() error { return e.err }

// Spec returns a Spec that starts this cluster again.
func (c *Cluster) Spec() Spec {
	l := c.layout
	return Spec{
		Dir: l.Dir, Binary: c.binary, KafkaHome: l.Kafka, Chain: l.Chain,
		Brokers: l.Brokers, Controllers: l.Controllers, Port: l.Port, Metrics: l.Metrics, Links: l.Links, Detached: c.detached,
	}
}

// plan joins the Spec to what its folder records, and changes nothing.
func (s Spec) plan() (l layout, warnings []string, err error) {
	l, err = readLayout(s.Dir)
	switch {
	case errors.Is(err, os.ErrNotExist):
		l, err = s.newLayout()
	case err == nil:
		err = s.checkSameShape(l)
	}
	if err == nil {
		warnings, err = l.apply(s.Settings)
	}
	if err != nil {
		return layout{}, nil, &SpecError{err}
	}
	return l, warnings, nil
}

func (s Spec) newLayout() (layout, error) {
	dir, err := filepath.Abs(s.Dir)
	if err != nil {
		return layout{}, err
	}
	if strings.Contains(dir, ",") {
		return layout{}, fmt.Errorf("the path %s has a comma, which log.dirs would read as two folders", dir)
	}
	l := layout{Format: layoutFormat, Dir: dir, Chain: s.Chain, Brokers: s.Brokers, Controllers: s.Controllers, Port: s.Port, outdated: true}
	if s.Links && (s.Detached || s.KafkaHome != "") {
		return layout{}, errors.New("links can be controlled only between nodes of highwater that are not detached")
	}
	if s.Chain && (s.KafkaHome != "" || s.Controllers > 0 || len(s.Settings) > 0 || s.Metrics || s.Links) {
		return layout{}, errors.New("of a bare chain only the number of brokers and the port can be chosen")
	}
	if s.KafkaHome == "" {
		l.Metrics, l.Links = s.Metrics, s.Links
	} else if l.Kafka, err = filepath.Abs(s.KafkaHome); err != nil {
		return layout{}, err
	}
	if err := l.checkShape(); err != nil {
		return layout{}, err
	}
	for _, n := range l.nodes() {
		if _, err := os.Lstat(n.DataDir()); err == nil {
			return layout{}, fmt.Errorf("%s exists, but there is no %s to say whose it is; use another folder", n.DataDir(), layoutFile)
		}
	}
	return l, nil
}

func (s Spec) checkSameShape(l layout) error {
	if s.KafkaHome != "" && !sameFile(s.KafkaHome, l.Kafka) {
		return fmt.Errorf("%s holds a cluster of another program than the Kafka in %s; use another folder", s.Dir, s.KafkaHome)
	}
	if s.Chain == l.Chain && s.Brokers == l.Brokers && s.Controllers == l.Controllers && (s.Port == l.Port || s.Port == 0) {
		return nil
	}
	return fmt.Errorf("%s holds a cluster with brokers=%d, controllers=%d and port=%d; another shape needs another folder",
		s.Dir, l.Brokers, l.Controllers, l.Port)
}

// apply checks the settings as a node would, and records them.
func (l *layout) apply(settings []config.Entry) (warnings []string, err error) {
	for _, e := range settings {
		if IsReserved(e.Name) {
			return nil, fmt.Errorf("%s: the cluster sets this for each node; to choose it yourself, use highwater broker", e.Name)
		}
	}
	sample := *l
	sample.Port = max(l.Port, 1) // it may not be chosen yet
	values, warnings, err := l.program("").accept(sample.entries(sample.nodes()[0]), settings)
	if err != nil {
		return nil, err
	}
	merged := make(map[string]string)
	maps.Copy(merged, l.Settings)
	maps.Copy(merged, values)
	l.outdated = l.outdated || !maps.Equal(merged, l.Settings)
	l.Settings = merged
	return warnings, nil
}
