package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/highwater-log/highwater/bench"
)

// publishedFlags are what a suite needs, beyond its file, for a published run.
var publishedFlags = map[string][]string{
	"acks":          {"--set", "duration=3s"},
	"failover":      {"--sweep", "target=highwater,kafka"},
	"slow-follower": {"--sweep", "target=highwater,kafka"},
}

// readingOrder goes from the project's question to speed and then to the parts. Other suites follow.
var readingOrder = []string{
	"acks", "availability", "failover", "unclean", "slow-follower", "lag-policy", "fsync", "replication",
	"kafka", "batching", "closest-replica", "zero-copy", "index", "cleaner", "growth", "endurance",
}

// suiteNames lists the built-in suites in reading order.
func suiteNames() ([]string, error) {
	suites, err := bench.Builtins()
	var known, others []string
	for _, name := range readingOrder {
		if slices.ContainsFunc(suites, func(s bench.Builtin) bool { return s.Name == name }) {
			known = append(known, name)
		}
	}
	for _, s := range suites {
		if !slices.Contains(known, s.Name) {
			others = append(others, s.Name)
		}
	}
	return append(known, others...), err
}

// measure stores each suite as it finishes. One that fails keeps its previous result, and the others go on.
// The pages come last, so that a fault in drawing them costs no measurement.
func (repo repository) measure(ctx context.Context, binary string, suites []string) error {
	all, err := suiteNames()
	if err != nil {
		return err
	}
	for _, name := range suites {
		if !slices.Contains(all, name) {
			return fmt.Errorf("%q is not a built-in suite; they are %s", name, strings.Join(all, ", "))
		}
	}
	if len(suites) == 0 {
		suites = all
	}
	var failures []error
	for _, name := range suites {
		dir := repo.path("runs", time.Now().Format("20060102-150405-")+name)
		fmt.Printf("\n== %s\n", name)
		err := runSuite(ctx, binary, name, dir)
		if err == nil {
			err = repo.store(dir)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w; any trials that finished are in %s, and docs/publishing.md says how to add them", name, err, dir)
			fmt.Println("Not published:", err)
			failures = append(failures, err)
		}
		if ctx.Err() != nil {
			failures = append(failures, errors.New("interrupted"))
			break
		}
	}
	return errors.Join(append(failures, repo.writePages())...)
}

func runSuite(ctx context.Context, binary, name, dir string) error {
	cmd := exec.CommandContext(ctx, binary, slices.Concat([]string{"run", name, "--out", dir}, publishedFlags[name])...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // It has a cluster to clean up.
	return cmd.Run()
}
