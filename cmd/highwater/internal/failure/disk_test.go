package failure

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

func TestABrokerWithAnEmptyDiskRebuildsItself(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, 0)
	stream := s.startStream()
	// In the end, no disk is left that held the first records.
	for _, id := range s.brokersBut() {
		s.kill(id)
		testkit.Must(t, os.RemoveAll(s.node(id).DataDir()))
		stream.advance()
		s.restart(id)
		s.awaitInSync(streamTopic)
	}
	stream.verify()
}

func TestAFullDiskStopsItsBrokerAndLosesNothing(t *testing.T) {
	t.Parallel()
	if !sandbox(t, "mount", "umount") {
		return
	}
	const victim = 1
	s := startSite(t, 3, 0)
	s.stop(victim)
	data := s.node(victim).DataDir()
	testkit.Must(t, os.Rename(data, data+".old"))
	testkit.Must(t, os.Mkdir(data, 0o755))
	run(t, "mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", data)
	t.Cleanup(func() { run(t, "umount", "--lazy", data) })
	testkit.Must(t, os.CopyFS(data, os.DirFS(data+".old")))
	s.restart(victim)

	stream := s.startStream()
	s.awaitDiskFailure(stream, victim, "no space left on device")
	testkit.Must(t, s.RestartNode(victim)) // too early, which must do no harm
	s.awaitExit(victim)

	// The recorded options name an owner that a user namespace does not know.
	run(t, "mount", "--options-mode=ignore", "-o", "remount,size=1g", data)
	s.restart(victim)
	s.electPreferred(streamTopic)
	stream.verify()
}

func TestAFailedWriteStopsItsBrokerAndLosesNothing(t *testing.T) {
	t.Parallel()
	const victim = 1
	s := startSite(t, 3, 1)
	s.restartUnder(victim, "-f 512")
	stream := s.startStream()
	s.awaitDiskFailure(stream, victim, "file too large")

	testkit.Must(t, os.Remove(filepath.Join(s.node(victim).Dir, limitsFile)))
	s.restart(victim)
	s.electPreferred(streamTopic)
	stream.verify()
}

// awaitDiskFailure waits until a broker has stopped, saying why, and the others
// have carried on.
func (s localSite) awaitDiskFailure(stream *stream, id int32, cause string) {
	s.t.Helper()
	s.awaitExit(id)
	if !s.hasLogged(id, "stops so that others take its partitions", s.node(id).DataDir(), cause) {
		s.t.Fatalf("broker %d stopped without naming the file and %q", id, cause)
	}
	s.awaitReplaced(streamTopic, id)
	stream.advance()
}

func (s localSite) awaitExit(id int32) {
	s.t.Helper()
	await(s.t, func() error {
		if s.isRunning(id) {
			return fmt.Errorf("node %d is still running", id)
		}
		return nil
	})
}

func TestDamageIsReportedSetAsideAndRefilled(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, 0)
	stream := s.startStream()
	stream.advance()
	victim := s.leader(streamTopic)
	s.kill(victim)
	segment := s.files(victim, streamTopic, 0, "*.log")[0]
	damaged, err := os.ReadFile(segment)
	testkit.Must(t, err)
	middle := len(damaged) / 2
	copy(damaged[middle:], bytes.Repeat([]byte("rot"), valueBytes))
	testkit.Must(t, os.WriteFile(segment, damaged, 0o644))
	stream.advance()

	s.restart(victim)
	s.awaitLogged(victim, "the log is damaged", "partition="+streamTopic+"-0")
	aside, err := concatenate(s.files(victim, streamTopic, 0, "*.damaged"))
	testkit.Must(t, err)
	if !bytes.HasSuffix(aside, damaged[middle:]) {
		t.Errorf("the %d bytes set aside lack the %d from the damage on", len(aside), len(damaged)-middle)
	}
	s.electPreferred(streamTopic)
	stream.verify()
}

func TestASecondProcessOnADataFolderIsRefused(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, 0)
	stream := s.startStream()
	// On other ports, so that only the folder is in its way.
	second := exec.CommandContext(testkit.Bounded(t, patience), program, "broker", filepath.Join(s.node(1).Dir, "server.properties"),
		"--set", "listeners=PLAINTEXT://127.0.0.1:0,CONTROLLER://127.0.0.1:0", "--set", "controller.quorum.voters=")
	out, err := second.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		t.Errorf("the second process ended with %v, want exit status 1", err)
	}
	for _, want := range []string{s.node(1).DataDir(), "another process"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the refusal does not say %q: %s", want, out)
		}
	}
	stream.verify()
}
