package cluster

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/highwater-log/highwater/engine/vfs"
)

func TestAPowerLossKeepsExactlyTheSyncedBytes(t *testing.T) {
	c := start(t, Spec{Dir: t.TempDir(), Brokers: 1, Settings: set(SyncJournalSetting, "true")})
	dir := c.Nodes()[0].DataDir()
	check(t, os.MkdirAll(dir, 0o755))
	path := func(name string) string { return filepath.Join(dir, name) }
	files := vfs.Journaled()
	// edit appends each step, except that "|" syncs and "<" cuts the file to two bytes.
	edit := func(name string, mode vfs.Mode, steps ...string) {
		f, err := files.Open(path(name), mode)
		if errors.Is(err, syscall.ENOTSUP) {
			t.Skip(err)
		}
		check(t, err)
		defer f.Close()
		for _, step := range steps {
			switch step {
			case "|":
				check(t, f.Sync())
			case "<":
				check(t, f.Truncate(2))
			default:
				check(t, f.WriteAt([][]byte{[]byte(step)}, must(f.Size())))
			}
		}
	}
	for _, name := range []string{"old", "untouched"} {
		check(t, os.WriteFile(path(name), []byte("before"), 0o644))
	}
	edit("old", vfs.ReadWrite, "lost")
	edit("never", vfs.Create, "lost")
	edit("partly", vfs.Create, "one", "|", "two", "|", "lost")
	edit("cut", vfs.Create, "kept", "|", "<", "lost")
	edit("by-a-reader", vfs.Create, "kept")
	edit("by-a-reader", vfs.ReadOnly, "|")
	edit("renamed", vfs.Create, "a longer file", "|")
	edit("temporary", vfs.Create, "new", "|", "lost")
	check(t, files.Rename(path("temporary"), path("renamed")))
	edit("remade", vfs.Create, "first", "|")
	check(t, files.Remove(path("remade")))
	edit("remade", vfs.Create, "lost")
	edit("restarted", vfs.Create, "kept", "|", "lost")
	files = vfs.Journaled() // a new process after kill -9
	edit("restarted", vfs.ReadWrite, "lost too")

	check(t, c.PowerOff(1))
	if c.Nodes()[0].PID != 0 {
		t.Error("the node outlived its power")
	}
	for name, want := range map[string]string{
		"old": "before", "untouched": "before", "never": "", "partly": "onetwo", "cut": "ke",
		"by-a-reader": "kept", "renamed": "new", "remade": "", "restarted": "kept",
	} {
		if got := readFile(t, path(name)); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestFaultsThatTheClusterWasNotPreparedForAreRefused(t *testing.T) {
	c := start(t, Spec{Dir: t.TempDir(), Brokers: 1})
	wantError(t, c.PowerOff(1), SyncJournalSetting)
	wantError(t, c.SetLinks(1, 0, true), "without control of its links")
	_, _, err := Spec{Dir: t.TempDir(), Brokers: 1, Links: true, Detached: true}.plan()
	wantError(t, err, "links")
}

func TestAProxyLivesAsLongAsItsNode(t *testing.T) {
	c := start(t, Spec{Dir: t.TempDir(), Brokers: 2, Controllers: 1, Links: true})
	n := c.Nodes()[0]
	if cfg := nodeConfig(t, n); cfg.PeerAdvertised != n.PeerAddress || cfg.PeerListen == n.PeerAddress {
		t.Errorf("it listens on %s and advertises %s, and its proxy is %s", cfg.PeerListen, cfg.PeerAdvertised, n.PeerAddress)
	}
	check(t, c.KillNodes(1))
	if _, err := net.Dial("tcp", n.PeerAddress); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("dialling a dead node gives %v", err)
	}
	check(t, c.RestartNode(1))
	check(t, must(net.Dial("tcp", n.PeerAddress)).Close())
}
