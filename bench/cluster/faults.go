package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/highwater-log/highwater/bench/internal/link"
)

// SyncJournalSetting must be true on the nodes for PowerOff to work.
const SyncJournalSetting = "log.sync.journal"

// syncedAttribute is where such a node keeps a file's synced length, in decimal.
const syncedAttribute = "user.highwater.synced"

// KillNodes kills at one stroke those of the nodes that are running, and waits until they are gone.
func (c *Cluster) KillNodes(ids ...int32) error {
	return kill(slices.DeleteFunc(c.allRunning(), func(p *process) bool { return !slices.Contains(ids, p.node.ID) })...)
}

// Wipe kills the nodes and deletes their data.
func (c *Cluster) Wipe(ids ...int32) error { return c.killThen(ids, os.RemoveAll) }

// PowerOff kills the nodes and drops the bytes that they had not synced.
func (c *Cluster) PowerOff(ids ...int32) error {
	if c.layout.Settings[SyncJournalSetting] != "true" {
		return fmt.Errorf("a power loss needs highwater's nodes with %s=true", SyncJournalSetting)
	}
	return c.killThen(ids, dropUnsynced)
}

func (c *Cluster) killThen(ids []int32, damage func(dataDir string) error) error {
	if err := c.KillNodes(ids...); err != nil {
		return err
	}
	for _, n := range c.layout.nodes() {
		if !slices.Contains(ids, n.ID) {
			continue
		}
		if err := damage(n.DataDir()); err != nil {
			return fmt.Errorf("node %d: %w", n.ID, err)
		}
	}
	return nil
}

func dropUnsynced(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) { // It was wiped.
			return nil
		} else if err != nil || !entry.Type().IsRegular() {
			return err
		}
		var text [20]byte
		n, err := unix.Getxattr(path, syncedAttribute, text[:])
		if errors.Is(err, errNoAttribute) { // Raft's files, which it always syncs.
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the synced length of %s: %w", path, err)
		}
		synced, err := strconv.ParseInt(string(text[:n]), 10, 64)
		if err != nil {
			return fmt.Errorf("the synced length of %s: %w", path, err)
		}
		// A file that loses nothing keeps its modification time, which recovery looks at.
		if info, err := entry.Info(); err != nil || info.Size() <= synced {
			return err
		}
		return os.Truncate(path, synced)
	})
}

// SetLinks delays a node's traffic with the other nodes in each direction, or
// silently holds it. It needs Spec.Links. Clients are not affected.
func (c *Cluster) SetLinks(id int32, delay time.Duration, isolated bool) error {
	if !c.layout.Links {
		return errors.New("the cluster was started without control of its links")
	}
	c.network.Set(id, link.Condition{Delay: delay, Isolated: isolated})
	return nil
}

// openLink starts a node's proxy, if it has one, and returns how to end it.
func (c *Cluster) openLink(n Node) (gone func(), err error) {
	if !c.layout.Links {
		return func() {}, nil
	}
	if c.detached {
		return nil, errors.New("its links run through the process that started the cluster")
	}
	return c.network.Open(n.ID, n.PeerAddress, n.peerListener)
}
