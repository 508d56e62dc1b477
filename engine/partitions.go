package engine

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/highwater-log/highwater/engine/vfs"
)

const (
	// topicIDFile has Kafka's name and contents.
	topicIDFile   = "partition.metadata"
	topicIDPrefix = "version: 0\ntopic_id: "
	// deletedPrefix begins no partition's name, since no topic holds a '+'.
	deletedPrefix = "+deleted-"
)

func (s *Store) findPartitions(names []string) error {
	for _, name := range names {
		id, ok := parsePartitionID(name)
		if !ok {
			continue
		}
		// Other folders may have such a name too.
		info, err := s.folder.fs.Stat(s.folder.path(name))
		if err == nil && info.IsDir {
			if _, err = s.folder.fs.Stat(s.folder.path(name + "/" + topicIDFile)); err == nil {
				s.partitions[id] = &partition{}
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// partition returns a copy of what is known of a partition.
func (s *Store) partition(id PartitionID) partition {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.partitions[id]; p != nil {
		return *p
	}
	return partition{}
}

// update changes what is known of a partition, which from then on is listed.
func (s *Store) update(id PartitionID, change func(*partition)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.partitions[id] == nil {
		s.partitions[id] = &partition{}
	}
	change(s.partitions[id])
}

// retire notes that a log has closed.
func (s *Store) retire(l *Log, clean bool) {
	s.update(l.id, func(p *partition) {
		s.noteWatermark(p)
		p.log, p.clean = nil, clean
	})
}

func (s *Store) newLog(id PartitionID, topicID [16]byte, cfg Config) *Log {
	l := &Log{store: s, id: id, topicID: topicID, prologue: noPrologue}
	l.folder = folder{s.folder.fs, s.folder.path(id.String())}
	l.SetConfig(cfg)
	l.lastSync.Store(l.now())
	l.lastSweep.Store(l.now())
	return l
}

// Open returns a partition's log, which it recovers or creates unless it is open
// already. A folder that belongs to another topic id is deleted first. Different
// partitions may be opened in parallel.
func (s *Store) Open(id PartitionID, topicID [16]byte, cfg Config) (l *Log, err error) {
	err = inOrder(id.validate, func() error {
		return s.whileWritable(func() (err error) {
			l, err = s.open(id, topicID, cfg)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("open partition %s: %w", id, err)
	}
	return l, nil
}

func (s *Store) open(id PartitionID, topicID [16]byte, cfg Config) (*Log, error) {
	if l := s.partition(id).log; l != nil && l.topicID == topicID {
		l.SetConfig(cfg)
		return l, nil
	}
	l := s.newLog(id, topicID, cfg)
	names, err := s.claimFolder(l)
	if err != nil {
		return nil, err
	}
	known := s.partition(id)
	s.update(id, func(p *partition) { p.clean = false })
	if names == nil {
		err = l.create()
	} else {
		err = l.recover(names, known.clean)
	}
	if err == nil {
		l.epochs.dropBelow(l.start.Load())
		l.restoreWatermark(known.mark)
		err = l.SyncIfDue()
	}
	if err != nil {
		return nil, l.shut(func() error { return err })
	}
	s.update(id, func(p *partition) { p.log = l })
	return l, nil
}

// claimFolder leaves the log with a folder that bears its topic id, and returns
// the names in it, or nil if it has no log yet.
func (s *Store) claimFolder(l *Log) (names []string, err error) {
	f := l.folder
	names, err = f.fs.List(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.createFolder(l)
	}
	if err != nil {
		return nil, err
	}
	owner, known, err := f.readTopicID()
	switch {
	case err != nil:
		return nil, err
	case known && owner == l.topicID:
		return names, nil
	case known:
		s.log.Info("deleting a partition of an earlier topic of the same name", "partition", l.id)
		return nil, inOrder(func() error { return s.delete(l.id) }, func() error { return s.createFolder(l) })
	case len(basesWith(names, summarySuffix)) > 0:
		s.log.Warn("replacing a missing or damaged "+topicIDFile, "partition", l.id)
		return names, inOrder(func() error { return f.replace(f.path(topicIDFile), encodeTopicID(l.topicID)) }, f.sync)
	}
	return nil, s.disown(l, names)
}

func (s *Store) createFolder(l *Log) error {
	if err := l.folder.fs.Mkdir(l.folder.dir); err != nil {
		return err
	}
	s.newFolders.Store(true)
	return l.writeTopicID()
}

// disown empties a folder whose topic id was lost before its first sync. Its
// records may be those of another topic of the same name.
func (s *Store) disown(l *Log, names []string) error {
	f := l.folder
	for _, base := range basesWith(names, logSuffix) {
		s.log.Warn("setting aside a segment whose topic is unknown", "partition", l.id, "segment", base)
		if err := l.discard(base, true); err != nil {
			return err
		}
	}
	if slices.Contains(names, boundsFile) {
		if err := f.fs.Remove(f.path(boundsFile)); err != nil {
			return err
		}
	}
	s.newFolders.Store(true)
	return inOrder(f.sync, l.writeTopicID)
}

func encodeTopicID(id [16]byte) []byte {
	return base64.RawURLEncoding.AppendEncode([]byte(topicIDPrefix), id[:])
}

func (l *Log) writeTopicID() error {
	return vfs.WriteFile(l.folder.fs, l.folder.path(topicIDFile), encodeTopicID(l.topicID))
}

func (f folder) readTopicID() (id [16]byte, known bool, err error) {
	data, err := vfs.ReadFile(f.fs, f.path(topicIDFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return id, false, err
	}
	text, ok := strings.CutPrefix(strings.TrimSpace(string(data)), topicIDPrefix)
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	if !ok || err != nil || len(decoded) != len(id) {
		return id, false, nil
	}
	return [16]byte(decoded), true, nil
}

// Delete closes the partitions' logs, if they are open, and removes their folders
// at once, with one sync for all. Spans stay readable until they are released.
func (s *Store) Delete(ids ...PartitionID) error {
	for _, id := range ids {
		if err := id.validate(); err != nil {
			return err
		}
	}
	return s.whileWritable(func() error { return s.delete(ids...) })
}

// delete renames the folders first, so that a crash leaves all of one or none.
func (s *Store) delete(ids ...PartitionID) error {
	var doomed []string
	for _, id := range ids {
		path := s.forget(id)
		if err := s.folder.fs.Rename(s.folder.path(id.String()), path); err == nil {
			doomed = append(doomed, path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return s.failUnlessTransient(err)
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	err := s.folder.sync()
	for i := 0; err == nil && i < len(doomed); i++ {
		err = s.folder.fs.Remove(doomed[i])
	}
	return s.failUnlessTransient(err)
}

// forget drops a partition's log, and returns an unused path to move its folder to.
func (s *Store) forget(id PartitionID) string {
	if l := s.partition(id).log; l != nil {
		_ = l.shut(func() error { return nil })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.partitions, id)
	s.stale = true
	s.deletions++
	return s.folder.path(deletedPrefix + strconv.Itoa(s.deletions))
}
