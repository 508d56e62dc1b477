//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/bench/cluster"
	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

var (
	kafkaHome string
	python    = os.Getenv("KAFKA_PYTHON")
	java      = "java"
)

// findPrograms says what to install. A test that skipped would prove nothing.
func findPrograms() error {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin", "java")
	}
	var missing []error
	if _, err := exec.LookPath("kcat"); err != nil {
		missing = append(missing, errors.New("kcat is missing: apt-get install kcat, or brew install kcat"))
	}
	kafka, err := cluster.FindKafka(context.Background())
	kafkaHome, missing = kafka.Home, append(missing, err)
	if exec.Command(python, "-c", "import kafka").Run() != nil {
		missing = append(missing, errors.New("KAFKA_PYTHON is not a Python that has kafka-python: run make interop, which installs it"))
	}
	return errors.Join(missing...)
}

// toolClasses are the classes behind Kafka's bin/kafka-*.sh, under org.apache.kafka.tools.
var toolClasses = map[string]string{
	"acls":                   "AclCommand",
	"console-share-consumer": "consumer.ConsoleShareConsumer",
	"reassign-partitions":    "reassign.ReassignPartitionsCommand",
	"configs":                "ConfigCommand",
	"console-consumer":       "consumer.ConsoleConsumer",
	"console-producer":       "ConsoleProducer",
	"consumer-groups":        "consumer.group.ConsumerGroupCommand",
	"consumer-perf-test":     "ConsumerPerformance",
	"delete-records":         "DeleteRecordsCommand",
	"dump-log":               "DumpLogSegments",
	"e2e-latency":            "EndToEndLatency",
	"get-offsets":            "GetOffsetShell",
	"leader-election":        "LeaderElectionCommand",
	"producer-perf-test":     "ProducerPerformance",
	"topics":                 "TopicCommand",
}

// A command is a program about to run.
type command struct {
	t     testing.TB
	args  []string
	input string
}

// An outcome is what a program did.
type outcome struct {
	command
	stdout, stderr string
	err            error
}

func program(t testing.TB, args ...string) command { return command{t: t, args: args} }

// kafkaTool prepares one of Kafka's tools, in a JVM tuned to start quickly.
func kafkaTool(t testing.TB, name string, args ...string) command {
	return program(t, append([]string{
		java, "-Xmx512M", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", filepath.Join(kafkaHome, "libs", "*"), "org.apache.kafka.tools." + toolClasses[name],
	}, args...)...)
}

// A bootstrap is the address of a cluster. Its methods split their arguments at spaces.
type bootstrap struct {
	t       testing.TB
	address string
}

func (c *sharedCluster) at(t testing.TB) bootstrap { return bootstrap{t, c.address(t)} }

func (b bootstrap) tool(line string, more ...string) command {
	words := strings.Fields(line)
	return kafkaTool(b.t, words[0], append(append([]string{"--bootstrap-server", b.address}, words[1:]...), more...)...)
}

func (b bootstrap) kcat(line string, more ...string) command {
	return program(b.t, append(append([]string{"kcat", "-b", b.address}, strings.Fields(line)...), more...)...)
}

func (c command) reading(lines []string) command {
	c.input = strings.Join(lines, "\n") + "\n"
	return c
}

// try runs the command, which may fail but must not hang.
func (c command) try() outcome {
	c.t.Helper()
	return c.tryUntil("")
}

// tryUntil also ends the program once it prints a match of pattern, if there is one.
func (c command) tryUntil(pattern string) outcome {
	c.t.Helper()
	ctx, enough := context.WithCancel(testkit.Bounded(c.t, patience))
	defer enough()
	stdout, stderr := watcher{found: enough}, watcher{found: enough}
	if pattern != "" {
		stdout.pattern, stderr.pattern = regexp.MustCompile(pattern), regexp.MustCompile(pattern)
	}
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.input), &stdout, &stderr
	err := cmd.Run()
	o := outcome{c, stdout.text.String(), stderr.text.String(), err}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		c.t.Fatalf("still running after %s: %s", patience, o)
	}
	return o
}

// A watcher keeps a program's output, and calls found when it matches.
type watcher struct {
	text    strings.Builder
	pattern *regexp.Regexp
	found   func()
}

func (w *watcher) Write(p []byte) (int, error) {
	if w.text.Write(p); w.pattern != nil && w.pattern.MatchString(w.text.String()) {
		w.found()
	}
	return len(p), nil
}

// run runs the command, which must succeed.
func (c command) run() outcome {
	c.t.Helper()
	o := c.try()
	if o.err != nil {
		c.t.Fatalf("%v: %s", o.err, o)
	}
	return o
}

func (o outcome) String() string {
	return fmt.Sprintf("%s\nstdout:\n%.4000s\nstderr:\n%.4000s", strings.Join(o.args, " "), o.stdout, o.stderr)
}

func (o outcome) lines() []string {
	return strings.FieldsFunc(o.stdout, func(r rune) bool { return r == '\n' })
}

// prints demands a match of each pattern, on either stream.
func (o outcome) prints(patterns ...string) outcome {
	o.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(o.stdout + "\n" + o.stderr) {
			o.t.Fatalf("no match for %q: %s", pattern, o)
		}
	}
	return o
}

func (o outcome) neverPrints(pattern string) outcome {
	o.t.Helper()
	if found := regexp.MustCompile("(?m).*(" + pattern + ").*").FindString(o.stdout + "\n" + o.stderr); found != "" {
		o.t.Fatalf("unwanted %q: %s", found, o)
	}
	return o
}
