package engine

import "slices"

const boundsFile = "bounds.json"

// bounds are the two offsets of a log that its segments do not imply. They move
// rarely, so each log keeps its own and a change costs the same at any scale.
type bounds struct {
	Start int64 `json:"start"`
	Dirty int64 `json:"firstDirty"`
}

// saveBounds needs structureMu. It leaves publishing the start to the caller.
func (l *Log) saveBounds(b bounds) error {
	if err := l.syncBirth(); err != nil {
		return err
	}
	if err := saveJSON(l.folder, boundsFile, b); err != nil {
		return err
	}
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	l.dirty = b.Dirty
	return nil
}

// ApplyRetention deletes the oldest segments that are past RetentionAge or beyond
// RetentionBytes, but none that reaches above the high watermark. The active
// segment can go too.
func (l *Log) ApplyRetention() error {
	cfg, now := l.config.Load(), l.now()
	l.viewMu.Lock()
	start, size, truncations := l.start.Load(), l.size.Load(), l.truncations.Load()
	for _, s := range l.segments {
		end := s.end
		if s == l.active() {
			end = s.extent.Next
		}
		if end > l.highWatermark.Load() || (end > start && !expired(&s.extent.tally, size, cfg, now)) {
			break
		}
		start, size = max(start, end), size-s.extent.Size
	}
	l.viewMu.Unlock()
	return l.advanceStart(start, truncations)
}

// expired judges the oldest segment of a log of a given size.
func expired(t *tally, logSize int64, cfg *Config, now int64) bool {
	return cfg.RetentionAge >= 0 && now-t.newest() > cfg.RetentionAge.Milliseconds() ||
		cfg.RetentionBytes >= 0 && logSize-t.Size >= cfg.RetentionBytes
}

// AdvanceStart durably raises the log start to an offset, or to the high
// watermark if that is lower, and deletes the segments wholly below it.
func (l *Log) AdvanceStart(offset int64) error {
	truncations := l.truncations.Load()
	if offset = min(offset, l.highWatermark.Load()); offset <= l.start.Load() {
		return nil
	}
	return l.advanceStart(offset, truncations)
}

// advanceStart does nothing if the log was truncated since offset was chosen.
func (l *Log) advanceStart(offset, truncations int64) error {
	if err := l.rollIf(func(e *extent) bool { return e.Next <= offset }); err != nil {
		return err
	}
	// The summary of the last segment to go carries the producers on.
	l.viewMu.Lock()
	unsettled := len(l.unsettled) > 0 && l.unsettled[0].end <= offset
	l.viewMu.Unlock()
	if unsettled {
		if err := l.settle(); err != nil {
			return err
		}
	}

	l.structureMu.Lock()
	defer l.structureMu.Unlock()
	if err := l.writable(); err != nil || l.truncations.Load() != truncations {
		return err
	}
	// The start goes on record first, since deletions may reach the disk in any order.
	if offset > l.start.Load() {
		if err := l.saveBounds(bounds{Start: offset, Dirty: l.dirty}); err != nil {
			return l.store.failUnlessTransient(err)
		}
	}
	return l.store.fail(l.deleteOldest(l.publishStart(offset)))
}

// publishStart returns the settled segments below the start, which it takes out
// of the log.
func (l *Log) publishStart(offset int64) []*segment {
	l.viewMu.Lock()
	start := max(offset, l.start.Load())
	l.highWatermark.Store(max(l.highWatermark.Load(), start))
	l.start.Store(start)
	l.epochs.dropBelow(start)
	n := 0
	for n < len(l.sealed()) && l.segments[n].end <= start && l.segments[n].history == nil {
		n++
	}
	doomed := l.segments[:n]
	handles := l.detachAll(doomed)
	if n > 0 {
		l.setSegments(slices.Clone(l.segments[n:]))
	}
	l.viewMu.Unlock()
	releaseAll(handles)
	return doomed
}

func (l *Log) deleteOldest(segments []*segment) error {
	for _, s := range segments {
		if err := inOrder(l.dropPrologue, func() error { return l.discard(s.base, false) }); err != nil {
			return err
		}
		l.prologue = s.base
	}
	return nil
}

func (l *Log) dropPrologue() error {
	base := l.prologue
	if base == noPrologue {
		return nil
	}
	l.prologue = noPrologue
	return l.folder.removeSegment(base, summarySuffix)
}
