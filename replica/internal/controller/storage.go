package controller

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/highwater-log/highwater/replica/config"
)

const (
	folderName    = "controller"
	formatVersion = 1
	identityKey   = "highwater.identity"
	keptSnapshots = 2
	lockTimeout   = time.Second
)

// position is the end of a Raft log.
type position struct{ Term, Index uint64 }

// bootstrapped is where a log ends that holds only the list of voters.
var bootstrapped = position{Term: 1, Index: 1}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.Term, q.Term), cmp.Compare(p.Index, q.Index))
}

func (p position) reaches(q position) bool { return p.compare(q) >= 0 }

// identity is written once, before a voter first takes part in Raft.
type identity struct {
	Format int
	NodeID int32
	Voters []int32
	// Floor covers whatever this voter may have acknowledged on a disk that it has lost.
	// It supports no candidate, itself included, whose log ends earlier.
	Floor position
}

// storage is a voter's folder.
type storage struct {
	log       *raftboltdb.BoltStore
	snapshots *raft.FileSnapshotStore
	identity  identity
	joined    bool // the identity is on disk
}

func openStorage(cfg config.Broker, logger hclog.Logger) (*storage, error) {
	dir := filepath.Join(cfg.DataDir, folderName)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	log, err := raftboltdb.New(raftboltdb.Options{Path: filepath.Join(dir, "raft.db"), BoltOptions: &bbolt.Options{Timeout: lockTimeout}})
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = errors.New("another process is using it")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	s := &storage{log: log, identity: identity{Format: formatVersion, NodeID: cfg.NodeID}}
	for _, v := range cfg.Voters {
		s.identity.Voters = append(s.identity.Voters, v.ID)
	}
	slices.Sort(s.identity.Voters)
	if err = s.loadIdentity(); err == nil {
		s.snapshots, err = raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, logger)
	}
	if err == nil && !s.joined {
		err = errors.Join(syncFolder(dir), syncFolder(cfg.DataDir))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), log.Close())
	}
	return s, nil
}

func syncFolder(dir string) error {
	f, err := os.Open(filepath.Clean(dir))
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (s *storage) loadIdentity() error {
	value, err := s.log.Get([]byte(identityKey))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var stored identity
	switch err := json.Unmarshal(value, &stored); {
	case err != nil:
		return err
	case stored.Format != formatVersion:
		return fmt.Errorf("it has format %d, and this release reads format %d", stored.Format, formatVersion)
	case stored.NodeID != s.identity.NodeID:
		return fmt.Errorf("it belongs to node %d, not to node %d", stored.NodeID, s.identity.NodeID)
	case !slices.Equal(stored.Voters, s.identity.Voters):
		return fmt.Errorf("its voters are %v, and controller.quorum.voters cannot change them to %v", stored.Voters, s.identity.Voters)
	}
	s.identity, s.joined = stored, true
	return nil
}

// join formats the folder. Every voter writes the same first entry, so none is special.
// The identity goes last: until it is there, the voter has promised nothing.
func (s *storage) join(floor position) error {
	var voters raft.Configuration
	for _, id := range s.identity.Voters {
		voters.Servers = append(voters.Servers, raft.Server{ID: serverID(id), Address: raft.ServerAddress(serverID(id))})
	}
	first := &raft.Log{Term: bootstrapped.Term, Index: bootstrapped.Index, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(voters)}
	id := s.identity
	id.Floor = floor
	value, err := json.Marshal(id)
	if err != nil {
		return err
	}
	if err := s.log.StoreLog(first); err != nil {
		return err
	}
	// Starting in the floor's term keeps out leaders that this voter had already seen deposed.
	if err := s.log.SetUint64([]byte("CurrentTerm"), max(floor.Term, bootstrapped.Term)); err != nil {
		return err
	}
	return s.log.Set([]byte(identityKey), value)
}

// serverID is also a voter's address within Raft, so that its real address may change.
func serverID(id int32) raft.ServerID { return raft.ServerID(strconv.Itoa(int(id))) }
