package engine

import (
	"errors"
	"math"
	"time"

	"github.com/highwater-log/highwater/engine/vfs"
)

// sweepInterval is how often Maintain looks for memory and descriptors to give back.
const sweepInterval = 10 * time.Second

// AckableEnd returns the offset below which records may be acknowledged: the log
// end, or the synced end while FlushMessages owes a sync.
func (l *Log) AckableEnd() int64 {
	end, synced := l.end.Load(), l.synced.Load()
	if end-synced >= l.config.Load().FlushMessages {
		return synced
	}
	return end
}

// SyncIfDue syncs if FlushMessages owes a sync, and is nearly free otherwise.
func (l *Log) SyncIfDue() error {
	if l.end.Load()-l.synced.Load() < l.config.Load().FlushMessages {
		return nil
	}
	return l.Sync()
}

// Sync makes every record appended so far durable. Appends go on meanwhile, and
// concurrent callers share one fdatasync.
func (l *Log) Sync() error {
	target := l.end.Load()
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	if err := l.writable(); err != nil || l.synced.Load() >= target {
		return err
	}
	return l.syncLocked(true)
}

// settle syncs the sealed segments and writes their summaries, which moves the
// recovery point up to the active segment.
func (l *Log) settle() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	if err := l.writable(); err != nil {
		return err
	}
	return l.syncLocked(false)
}

// syncLocked settles the sealed segments, and syncs the active one if asked.
func (l *Log) syncLocked(includeActive bool) error {
	l.viewMu.Lock()
	unsettled, active := l.unsettled, l.active().handle.pin()
	target := l.end.Load()
	if !includeActive {
		target = min(target, l.active().base)
	}
	l.viewMu.Unlock()
	defer active.release()
	includeActive = includeActive && target > l.synced.Load()
	if !includeActive && len(unsettled) == 0 {
		return nil
	}

	err := inOrder(l.syncBirth, func() error { return l.settleSegments(unsettled) })
	if err == nil && includeActive {
		err = active.file.Sync()
		l.lastSync.Store(l.now())
	}
	if err != nil {
		return l.store.failUnlessTransient(err)
	}

	var evicted []*handle
	l.viewMu.Lock()
	for _, s := range unsettled {
		s.history = nil
		evicted = append(evicted, l.keepOpen(s))
	}
	l.unsettled = l.unsettled[len(unsettled):]
	l.synced.Store(max(l.synced.Load(), target))
	l.viewMu.Unlock()
	releaseAll(evicted)
	return nil
}

// syncBirth does the syncing that creating the log put off.
func (l *Log) syncBirth() error {
	if !l.unborn.Load() {
		return nil
	}
	syncTopicID := func() error { return l.folder.withFile(l.folder.path(topicIDFile), vfs.ReadOnly, vfs.File.Sync) }
	if err := inOrder(syncTopicID, l.folder.sync, l.store.syncNewFolders); err != nil {
		return err
	}
	l.unborn.Store(false)
	return nil
}

// settleSegments also makes the name of the segment after them durable.
func (l *Log) settleSegments(segments []*segment) error {
	if len(segments) == 0 {
		return nil
	}
	f := l.folder
	for _, s := range segments {
		if err := f.withFile(f.segmentPath(s.base, logSuffix), vfs.ReadOnly, vfs.File.Sync); err != nil {
			return err
		}
	}
	if err := f.sync(); err != nil {
		return err
	}
	for _, s := range segments {
		data, err := f.encodeSummary(f.segmentPath(s.base, logSuffix), s.extent, s.end, s.history)
		if err != nil {
			return err
		}
		if err := f.replace(f.segmentPath(s.base, summarySuffix), data); err != nil {
			return err
		}
	}
	return f.sync()
}

// Maintain does the work that waits for time to pass: FlushInterval, syncing
// rolled segments, forgetting silent producers, and closing what is idle. It
// makes no system call when there is nothing to do.
func (l *Log) Maintain() error {
	cfg, now := l.config.Load(), l.now()
	if err := l.sweep(cfg, now); err != nil {
		return err
	}
	if cfg.FlushInterval != math.MaxInt64 && l.end.Load() > l.synced.Load() &&
		now-l.lastSync.Load() >= cfg.FlushInterval.Milliseconds() {
		return l.Sync()
	}
	l.viewMu.Lock()
	rolled := len(l.unsettled) > 0
	l.viewMu.Unlock()
	if rolled {
		if err := l.settle(); err != nil {
			return err
		}
	}
	return l.SyncIfDue() // FlushMessages may have been lowered.
}

func (l *Log) sweep(cfg *Config, now int64) error {
	last := l.lastSweep.Load()
	if now-last < min(sweepInterval, cfg.ProducerExpiry).Milliseconds() && now >= last {
		return l.writable()
	}
	l.lastSweep.Store(now)
	l.closeUnused()

	l.appendMu.Lock()
	defer l.appendMu.Unlock()
	w := &l.writer
	w.producers.expire(now - cfg.ProducerExpiry.Milliseconds())
	if err := l.writable(); err != nil || w.extent.LastAppend >= last || cap(w.places) == 0 {
		return err
	}
	// Nothing was appended for a whole interval, so the buffers can go.
	if err := l.writeIndexes(); err != nil {
		return err
	}
	w.runs, w.places = nil, nil
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	w.segment.extent, l.recent = w.extent, recentBatches{from: w.extent.Next}
	return nil
}

// Close syncs the log and leaves a summary, so that opening it again reads no
// records. Spans stay readable until they are released. [Store.Close] closes
// every log that is still open.
func (l *Log) Close() error {
	return l.shut(func() error {
		if errors.Is(l.store.Err(), ErrReadOnly) {
			return nil
		}
		err := inOrder(l.store.Err, func() error { return l.syncLocked(true) }, l.summariseActive)
		l.store.retire(l, err == nil)
		return err
	})
}

// shut refuses further use, waits for what is under way, runs a last step and
// lets go of the files.
func (l *Log) shut(last func() error) error {
	if l.closed.Swap(true) {
		return nil
	}
	return l.exclusively(func() error {
		err := last()
		l.viewMu.Lock()
		handles := l.detachAll(l.segments)
		l.viewMu.Unlock()
		releaseAll(handles)
		return err
	})
}

// summariseActive syncs nothing: a summary that is lost only costs a scan.
func (l *Log) summariseActive() error {
	w, f := &l.writer, l.folder
	if w.summarised || w.extent.Size == 0 {
		return nil
	}
	w.extent.indexTime()
	if err := l.writeIndexes(); err != nil {
		return err
	}
	data, err := f.encodeSummary(w.handle.path, w.extent, stillActive, l.encodeHistory())
	if err == nil {
		err = vfs.WriteFile(f.fs, f.segmentPath(w.extent.Base, summarySuffix), data)
	}
	return l.store.failUnlessTransient(err)
}
