package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/highwater-log/highwater/engine/vfs"
)

// formatVersion rises with any change that an older release would misread.
const formatVersion = 1

const (
	lockFile     = ".lock"
	identityFile = "highwater.json"
	cleanFile    = "clean-shutdown.json"
)

type identity struct {
	Version   int    `json:"formatVersion"`
	NodeID    int32  `json:"nodeId"`
	ClusterID string `json:"clusterId,omitempty"`
}

type cleanMarker struct {
	BrokerEpoch int64 `json:"brokerEpoch"`
}

// StoreOptions configure a [Store]. The zero value is usable.
type StoreOptions struct {
	FS     vfs.FS           // default: vfs.OS
	NodeID int32            // a folder serves the node that first opened it
	Now    func() time.Time // default: time.Now
	Logger *slog.Logger     // default: slog.Default()
}

// Store is a data folder, with a subfolder for each partition. It leaves
// anything else in the folder alone. It is safe for concurrent use, except that
// calls for one partition must not overlap.
type Store struct {
	folder     folder
	now        func() time.Time
	log        *slog.Logger
	lock       io.Closer
	cleanEpoch int64
	err        atomic.Pointer[error]

	// lifeMu is shared by whatever touches the folder, and taken whole by Close.
	lifeMu sync.RWMutex
	closed bool

	// folderMu is held to sync the folder or replace one of its files.
	folderMu   sync.Mutex
	identity   identity
	newFolders atomic.Bool // a partition's name may not be durable

	mu         sync.Mutex
	partitions map[PartitionID]*partition
	stale      bool // the checkpoint differs from what the partitions hold
	deletions  int
}

// A partition is a subfolder, open or not.
type partition struct {
	log   *Log // nil unless open
	clean bool // its last user closed it
	mark  watermark
}

func newStore(dir string, opts StoreOptions) *Store {
	s := &Store{
		folder:     folder{cmp.Or(opts.FS, vfs.OS), filepath.Clean(dir)},
		now:        opts.Now,
		log:        cmp.Or(opts.Logger, slog.Default()),
		cleanEpoch: -1,
		partitions: map[PartitionID]*partition{},
	}
	if s.now == nil {
		s.now = time.Now
	}
	return s
}

// OpenStore locks a data folder, creating it if need be, and checks its format
// version and node id. It opens no log.
func OpenStore(dir string, opts StoreOptions) (*Store, error) {
	s := newStore(dir, opts)
	err := s.folder.create()
	if err == nil {
		s.lock, err = s.folder.fs.Lock(s.folder.path(lockFile))
	}
	if err == nil {
		if err = s.load(opts.NodeID); err != nil {
			err = errors.Join(err, s.lock.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) load(nodeID int32) error {
	names, err := s.folder.fs.List(s.folder.dir)
	if err != nil {
		return err
	}
	return inOrder(
		func() error { return s.findPartitions(names) },
		func() error { return s.checkIdentity(nodeID, names) },
		s.takeCleanMarker,
		s.loadCheckpoint,
		func() error { return s.finishDeletions(names) })
}

func (s *Store) checkIdentity(nodeID int32, names []string) error {
	stored, found, err := loadJSON[identity](s.folder, identityFile)
	s.identity = stored
	switch {
	case err != nil:
		return err
	case !found && (len(s.partitions) > 0 || slices.Contains(names, "meta.properties")):
		return fmt.Errorf("it holds logs but no %s, so highwater did not write it; choose an empty folder", identityFile)
	case !found:
		s.identity = identity{Version: formatVersion, NodeID: nodeID}
		// An earlier start may have made the folder and failed before it was durable.
		if err := s.folder.parent().sync(); err != nil {
			return err
		}
		return saveJSON(s.folder, identityFile, s.identity)
	case stored.Version != formatVersion:
		return fmt.Errorf("it has format version %d, and this release reads version %d", stored.Version, formatVersion)
	case stored.NodeID != nodeID:
		return fmt.Errorf("it belongs to node %d, not to node %d", stored.NodeID, nodeID)
	}
	return nil
}

// takeCleanMarker reads the marker and durably removes it, before anything can
// happen that would make it untrue.
func (s *Store) takeCleanMarker() error {
	marker, found, err := loadJSON[cleanMarker](s.folder, cleanFile)
	if err != nil && !isDamage(err) {
		return err
	}
	if found {
		s.cleanEpoch = marker.BrokerEpoch
	}
	for _, p := range s.partitions {
		p.clean = found
	}
	if err := s.folder.fs.Remove(s.folder.path(cleanFile)); err != nil {
		return err
	}
	return s.folder.sync()
}

func (s *Store) finishDeletions(names []string) error {
	for _, name := range names {
		if strings.HasPrefix(name, deletedPrefix) {
			if err := s.folder.fs.Remove(s.folder.path(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Partitions lists the partitions on disk, open or not, in order.
func (s *Store) Partitions() []PartitionID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.partitions), PartitionID.compare)
}

// CleanEpoch returns the broker epoch that the last process gave to Close, or -1
// if it did not shut down cleanly.
func (s *Store) CleanEpoch() int64 { return s.cleanEpoch }

// ClusterID returns the cluster that the folder belongs to, or "".
func (s *Store) ClusterID() string {
	s.folderMu.Lock()
	defer s.folderMu.Unlock()
	return s.identity.ClusterID
}

// SetClusterID durably binds the folder to a cluster, and refuses any other.
func (s *Store) SetClusterID(id string) error {
	return s.whileWritable(func() error {
		s.folderMu.Lock()
		defer s.folderMu.Unlock()
		bound := s.identity
		if bound.ClusterID == id {
			return nil
		}
		if bound.ClusterID != "" {
			return fmt.Errorf("data folder %s belongs to cluster %s, not to cluster %s", s.folder.dir, bound.ClusterID, id)
		}
		bound.ClusterID = id
		if err := saveJSON(s.folder, identityFile, bound); err != nil {
			return s.failUnlessTransient(err)
		}
		s.identity = bound
		return nil
	})
}

// Err returns the first failed write or sync, wrapped in [ErrOffline], or nil.
// From then on every write to any of the store's logs returns it.
func (s *Store) Err() error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}

// fail takes the store offline, unless err is nil.
func (s *Store) fail(err error) error {
	if err == nil {
		return nil
	}
	offline := fmt.Errorf("%w: %w", ErrOffline, err)
	if s.err.CompareAndSwap(nil, &offline) {
		s.log.Error("the data folder is offline until the cause is fixed and the process restarts",
			"folder", s.folder.dir, "error", err)
	}
	return s.Err()
}

// failUnlessTransient is for steps that can be repeated: running out of
// descriptors stops the step, and leaves the store online.
func (s *Store) failUnlessTransient(err error) error {
	if vfs.OutOfDescriptors(err) {
		return err
	}
	return s.fail(err)
}

func (s *Store) whileWritable(change func() error) error {
	s.lifeMu.RLock()
	defer s.lifeMu.RUnlock()
	if s.closed {
		return ErrClosed
	}
	return inOrder(s.Err, change)
}

// syncNewFolders makes the partitions' names durable, once for all that were
// created together.
func (s *Store) syncNewFolders() error {
	s.folderMu.Lock()
	defer s.folderMu.Unlock()
	if !s.newFolders.Swap(false) {
		return nil
	}
	err := s.folder.sync()
	if err != nil {
		s.newFolders.Store(true)
	}
	return s.failUnlessTransient(err)
}

// Close closes every log, checkpoints and unlocks the folder. It records a clean
// shutdown under the given epoch only if every partition is known to be synced.
func (s *Store) Close(brokerEpoch int64) error {
	s.lifeMu.Lock()
	defer s.lifeMu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var err error
	clean := true
	for _, id := range s.Partitions() {
		if l := s.partition(id).log; l != nil {
			err = cmp.Or(err, l.Close())
		}
		clean = clean && s.partition(id).clean
	}
	if err == nil {
		err = inOrder(s.Err, s.checkpoint)
	}
	if err == nil && clean {
		err = saveJSON(s.folder, cleanFile, cleanMarker{brokerEpoch})
	}
	return errors.Join(err, s.lock.Close())
}
