package failure

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

var reignLine = regexp.MustCompile(`this node is the active controller" term=(\d+)`)

// controller returns the node that last became the active controller.
func (s site) controller() (id int32) {
	highest := 0
	for _, n := range s.nodes {
		for _, match := range reignLine.FindAllStringSubmatch(s.log(n.ID), -1) {
			if term, _ := strconv.Atoi(match[1]); term > highest {
				id, highest = n.ID, term
			}
		}
	}
	return id
}

// awaitSuccessor waits until another node has taken over from a controller.
func (s site) awaitSuccessor(id int32) {
	s.t.Helper()
	await(s.t, func() error {
		if s.controller() == id {
			return fmt.Errorf("no controller has followed node %d", id)
		}
		return nil
	})
}

func (s site) log(id int32) string {
	text, err := os.ReadFile(s.node(id).LogFile())
	testkit.Must(s.t, err)
	return string(text)
}

// hasLogged reports whether one line of a node's log holds all the phrases.
func (s site) hasLogged(id int32, phrases ...string) bool {
	for line := range strings.Lines(s.log(id)) {
		if !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line, phrase) }) {
			return true
		}
	}
	return false
}

func (s site) awaitLogged(id int32, phrases ...string) {
	s.t.Helper()
	await(s.t, func() error {
		if !s.hasLogged(id, phrases...) {
			return fmt.Errorf("node %d has not logged %q", id, phrases)
		}
		return nil
	})
}

// reviewLogs fails the test if a node crashed, and prints the logs of a failed test.
func (s site) reviewLogs() {
	for _, n := range s.nodes {
		if s.hasLogged(n.ID, "goroutine ", "[running]") {
			s.t.Errorf("node %d crashed", n.ID)
		}
	}
	if s.t.Failed() {
		for _, n := range s.nodes {
			s.t.Logf("node %d logged:\n%s", n.ID, s.log(n.ID))
		}
	}
}

// files returns the paths, in order, of a replica's files that match a pattern.
func (s site) files(broker int32, topic string, index int32, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.node(broker).DataDir(), fmt.Sprintf("%s-%d", topic, index), pattern))
	testkit.Must(s.t, err)
	return paths
}

func concatenate(paths []string) (all []byte, err error) {
	for _, path := range paths {
		data, readErr := os.ReadFile(path)
		all, err = append(all, data...), errors.Join(err, readErr)
	}
	return all, err
}

// awaitIdenticalReplicas waits until all brokers store a topic in the same bytes.
func (s site) awaitIdenticalReplicas(topic string) {
	s.t.Helper()
	for _, p := range s.awaitInSync(topic) {
		for _, follower := range s.brokersBut(p.Leader) {
			await(s.t, func() error {
				want, errWant := concatenate(s.files(p.Leader, topic, p.Partition, "*.log"))
				got, errGot := concatenate(s.files(follower, topic, p.Partition, "*.log"))
				if len(want) == 0 || !bytes.Equal(got, want) {
					return fmt.Errorf("%s-%d: broker %d's %d bytes differ from broker %d's %d", topic, p.Partition, follower, len(got), p.Leader, len(want))
				}
				return errors.Join(errWant, errGot)
			})
		}
	}
}
