package engine

import (
	"encoding/hex"
	"slices"
)

const checkpointFile = "high-watermarks.json"

// A watermark is a saved high watermark. The file may be older than a truncation
// or a lost tail, so it also holds the epoch of the last committed batch: records
// of later epochs were written since, and it says nothing of them.
type watermark struct {
	offset  int64
	epoch   int32
	topicID [16]byte
}

type storedWatermark struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	TopicID   string `json:"topicId"`
	Offset    int64  `json:"offset"`
	Epoch     int32  `json:"epoch"`
}

// Checkpoint saves the high watermarks, and does no I/O if none has moved. Log
// starts and recovery points need no call: each log saves its own as they move.
func (s *Store) Checkpoint() error { return s.whileWritable(s.checkpoint) }

func (s *Store) checkpoint() error {
	s.folderMu.Lock()
	defer s.folderMu.Unlock()
	marks, stale := s.collectWatermarks()
	if !stale {
		return nil
	}
	err := saveJSON(s.folder, checkpointFile, marks)
	if err != nil {
		s.mu.Lock()
		s.stale = true
		s.mu.Unlock()
	}
	return s.failUnlessTransient(err)
}

func (s *Store) collectWatermarks() (marks []storedWatermark, stale bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.partitions {
		s.noteWatermark(p)
	}
	if !s.stale {
		return nil, false
	}
	s.stale = false
	marks = []storedWatermark{}
	for id, p := range s.partitions {
		if m := p.mark; m.offset > 0 {
			marks = append(marks, storedWatermark{id.Topic, id.Index, hex.EncodeToString(m.topicID[:]), m.offset, m.epoch})
		}
	}
	slices.SortFunc(marks, func(a, b storedWatermark) int { return a.id().compare(b.id()) })
	return marks, true
}

func (m storedWatermark) id() PartitionID { return PartitionID{m.Topic, m.Partition} }

// noteWatermark needs s.mu.
func (s *Store) noteWatermark(p *partition) {
	if p.log == nil {
		return
	}
	if mark := p.log.watermark(); mark != p.mark {
		p.mark, s.stale = mark, true
	}
}

func (s *Store) loadCheckpoint() error {
	marks, _, err := loadJSON[[]storedWatermark](s.folder, checkpointFile)
	if isDamage(err) {
		s.log.Warn("ignoring a damaged file; high watermarks restart from each log's start", "error", err)
		return nil
	}
	for _, m := range marks {
		topicID, _ := hex.DecodeString(m.TopicID)
		if p := s.partitions[m.id()]; p != nil && len(topicID) == len(p.mark.topicID) {
			p.mark = watermark{m.Offset, m.Epoch, [16]byte(topicID)}
		}
	}
	return err
}

func (l *Log) watermark() watermark {
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	offset := l.highWatermark.Load()
	if offset == 0 {
		return watermark{}
	}
	return watermark{offset, l.epochs.at(offset - 1), l.topicID}
}

func (l *Log) restoreWatermark(saved watermark) {
	if saved.topicID != l.topicID {
		return
	}
	if later := slices.IndexFunc(l.epochs, func(e epochStart) bool { return e.Epoch > saved.epoch }); later >= 0 {
		saved.offset = min(saved.offset, l.epochs[later].Offset)
	}
	l.SetHighWatermark(saved.offset)
}
