package failure

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
	"github.com/highwater-log/highwater/replica/config"
)

// A site is a cluster as its operator sees it: by its ports and its files.
type site struct {
	t     testing.TB
	nodes []cluster.Node
}

// A localSite is a site on loopback, whose processes a test can fault.
type localSite struct {
	site
	*cluster.Cluster
}

// brisk shortens the waits for a node that is silent but not gone.
var brisk = []string{"broker.session.timeout.ms=2000", "broker.heartbeat.interval.ms=200", "replica.lag.time.max.ms=2000"}

func startSite(t testing.TB, brokers, controllers int, settings ...string) localSite {
	t.Helper()
	noteSources()
	spec := cluster.Spec{Dir: t.TempDir(), Binary: program, Brokers: brokers, Controllers: controllers}
	for _, setting := range settings {
		entry, err := config.ParseEntry(setting, t.Name())
		testkit.Must(t, err)
		spec.Settings = append(spec.Settings, entry)
	}
	c, err := cluster.Start(testkit.Bounded(t, patience), spec)
	testkit.Must(t, err)
	s := localSite{site{t, c.Nodes()}, c}
	t.Cleanup(func() {
		if err := c.Kill(); err != nil {
			t.Error(err)
		}
		s.reviewLogs()
	})
	return s
}

func (s localSite) kill(id int32) {
	s.t.Helper()
	testkit.Must(s.t, s.KillNodes(id))
}

func (s localSite) stop(id int32) {
	s.t.Helper()
	testkit.Must(s.t, s.StopNode(testkit.Bounded(s.t, patience), id))
}

func (s localSite) restart(ids ...int32) {
	s.t.Helper()
	for _, id := range ids {
		testkit.Must(s.t, s.RestartNode(id))
	}
	testkit.Must(s.t, s.AwaitReady(testkit.Bounded(s.t, patience)))
}

// restartUnder restarts a node with the given ulimit options.
func (s localSite) restartUnder(id int32, limit string) {
	s.t.Helper()
	s.stop(id)
	testkit.Must(s.t, os.WriteFile(filepath.Join(s.node(id).Dir, limitsFile), []byte("ulimit "+limit+"\n"), 0o644))
	s.restart(id)
}

func (s localSite) isRunning(id int32) bool { return s.Nodes()[id-1].PID != 0 }

func (s site) node(id int32) cluster.Node { return s.nodes[id-1] }

// brokersBut returns the ids of the brokers, without the given ones.
func (s site) brokersBut(excluded ...int32) (ids []int32) {
	for _, n := range s.nodes {
		if n.IsBroker && !slices.Contains(excluded, n.ID) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}
