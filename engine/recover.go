package engine

import (
	"slices"
	"strings"

	"github.com/highwater-log/highwater/engine/vfs"
)

// basesWith returns the bases of the segment files that have a suffix.
func basesWith(names []string, wanted string) (bases []int64) {
	for _, name := range names {
		if base, suffix, ok := parseSegmentName(name); ok && suffix == wanted {
			bases = append(bases, base)
		}
	}
	return bases
}

// create starts a new log and syncs nothing: see syncBirth.
func (l *Log) create() error {
	l.unborn.Store(true)
	s, err := l.folder.createSegment(0)
	if err != nil {
		return err
	}
	l.setSegments([]*segment{s})
	l.activate(s, l.config.Load().IndexBytes)
	return nil
}

// recover brings up a log from the files in its folder. A crash at any step
// leaves a folder from which it reaches the same log.
func (l *Log) recover(names []string, clean bool) error {
	if !clean {
		// A killed process leaves names that could yet be lost; they are about to be relied on.
		if err := l.folder.sync(); err != nil {
			return err
		}
	}
	names, err := l.folder.finishSwaps(names)
	if err != nil {
		return err
	}
	start, err := l.loadBounds()
	if err != nil {
		return err
	}
	bases, prologue, err := l.findFirstSegment(names, start)
	if err != nil {
		return err
	}
	if err := l.removeLeftovers(names, bases); err != nil {
		return err
	}
	s := survey{folder: l.folder, clean: clean, indexInterval: l.config.Load().IndexIntervalBytes, now: l.now()}
	if err := s.run(bases, start, prologue); err != nil {
		return err
	}
	l.unborn.Store(!slices.ContainsFunc(s.found, func(f finding) bool { return f.summary != nil }))
	return inOrder(
		func() error { return l.repairSegments(&s) },
		func() error { return l.resume(&s, start) },
		func() error { return l.reconcileBounds(start) })
}

func (l *Log) loadBounds() (start int64, err error) {
	b, _, err := loadJSON[bounds](l.folder, boundsFile)
	if isDamage(err) {
		l.store.log.Warn("ignoring a damaged file; the log starts at its first segment", "error", err)
		return 0, nil
	}
	l.dirty = b.Dirty
	return max(b.Start, 0), err
}

// findFirstSegment skips the segments that were being deleted. It returns the
// bases of the others and the history that they began with. A segment below the
// start stays if it has no summary yet, since nothing else holds its producers.
func (l *Log) findFirstSegment(names []string, start int64) (bases []int64, history []byte, err error) {
	bases = basesWith(names, logSuffix)
	for _, base := range slices.Backward(basesWith(names, summarySuffix)) {
		if len(bases) == 0 || base >= max(start, bases[0]) {
			continue
		}
		s, err := l.folder.usableSummary(base)
		if err != nil {
			return nil, nil, err
		}
		if !s.sealed() {
			continue
		}
		if first, found := slices.BinarySearch(bases, s.End); found && (first == 0 || s.End <= start) {
			l.prologue = base
			return bases[first:], s.history, nil
		}
	}
	return bases, nil, nil
}

// removeLeftovers removes unfinished files, and those of deleted segments.
func (l *Log) removeLeftovers(names []string, bases []int64) error {
	removed := false
	for _, name := range names {
		base, suffix, ok := parseSegmentName(name)
		_, live := slices.BinarySearch(bases, base)
		var leftover bool
		switch suffix {
		case logSuffix, indexSuffix, timeIndexSuffix:
			leftover = !live
		case summarySuffix:
			leftover = !live && base != l.prologue
		default:
			leftover = name == boundsFile+tempSuffix ||
				ok && (strings.HasSuffix(suffix, tempSuffix) || strings.HasSuffix(suffix, cleanedSuffix))
		}
		if leftover {
			if err := l.folder.fs.Remove(l.folder.path(name)); err != nil {
				return err
			}
			removed = true
		}
	}
	if !removed {
		return nil
	}
	return l.folder.sync()
}

// repairSegments makes the files of the scanned segments match their batches,
// except in the one where the log breaks off, which resume cuts.
func (l *Log) repairSegments(s *survey) error {
	for i := range s.found[:s.sound] {
		f := &s.found[i]
		if !f.scanned || s.broken != nil && f.end == stillActive {
			continue
		}
		if f.end != stillActive {
			f.extent.indexTime()
		}
		if f.file.Size > f.extent.Size {
			if err := l.folder.trimSegment(&f.extent); err != nil {
				return err
			}
		}
		match, err := l.folder.indexesMatch(&f.extent)
		if err == nil && !match {
			l.store.log.Debug("rebuilding indexes", "partition", l.id, "segment", f.base)
			err = l.folder.createIndexes(&f.extent)
		}
		if err != nil {
			return err
		}
		f.extent.markIndexesWritten()
	}
	return nil
}

// adoptSurvey makes the first n findings the log's segments.
func (l *Log) adoptSurvey(s *survey, n int, start int64) {
	end := s.end(start)
	synced := end
	segments := make([]*segment, n)
	for i, f := range s.found[:n] {
		segments[i] = newSegment(f.extent)
		segments[i].base, segments[i].end, segments[i].history = f.base, f.end, f.history
		if f.scanned {
			// It may be in the page cache only, so it counts as synced once it is.
			synced = min(synced, f.base)
		}
	}
	if s.sound > 0 {
		start = max(start, s.found[0].base)
	}
	l.setSegments(segments)
	l.end.Store(end)
	l.synced.Store(synced)
	l.start.Store(min(start, end))
	l.highWatermark.Store(min(start, end))
	l.recent.restart(end)
	l.epochs, l.writer.producers = s.history.epochs, s.history.producers
}

// resume gives the log an active segment: the last one if it is sound and was
// active, or else a new one where the sound log ends.
func (l *Log) resume(s *survey, start int64) error {
	l.adoptSurvey(s, len(s.found), start)
	c := cut{end: s.end(start), kept: s.sound, history: *s.history, setAside: true}
	var last *finding
	if s.sound > 0 && s.found[s.sound-1].end == stillActive {
		last = &s.found[s.sound-1]
	}
	if s.broken == nil && last != nil {
		return l.reopenActive(!last.scanned)
	}
	if last != nil {
		c.shortened = &last.extent
		if last.extent.Size == 0 {
			c.shortened, c.kept = nil, c.kept-1
		}
	}
	if s.broken != nil {
		if err := l.reportBreak(s, last, c.end); err != nil {
			return err
		}
	}
	return l.applyCut(c)
}

func (l *Log) reopenActive(summarised bool) (err error) {
	active, indexBytes := l.active(), l.config.Load().IndexBytes
	capacity := max(indexBytes, active.extent.times.length()) + timeEntrySize
	if active.handle, err = l.folder.openSegment(&active.extent, vfs.ReadWrite, capacity); err != nil {
		return err
	}
	l.activate(active, indexBytes)
	l.writer.summarised = summarised
	return nil
}

// reportBreak says why the log ends early, and saves the bytes that are about to
// be cut from its last segment.
func (l *Log) reportBreak(s *survey, last *finding, end int64) error {
	lost := s.lostBytes()
	if s.torn {
		l.store.log.Info("cutting an unfinished last batch", "partition", l.id, "end", end, "bytes", lost)
		return nil
	}
	if lost == 0 && (last == nil || last.summary == nil) {
		return nil
	}
	l.damage = s.broken
	l.store.log.Error("the log is damaged; what follows the damage is set aside in *"+damagedSuffix+" files",
		"partition", l.id, "error", l.damage, "end", end, "bytes", lost)
	if last == nil || last.file.Size == last.extent.Size {
		return nil
	}
	return l.folder.setAsideTail(last)
}

// reconcileBounds handles bounds that were synced when the records were not.
func (l *Log) reconcileBounds(start int64) error {
	end := l.end.Load()
	switch {
	case end < start:
		// What is left had been deleted, and its producers are out of date.
		return inOrder(l.dropPrologue, func() error { return l.applyCut(cut{end: start}) })
	case end < l.dirty:
		return l.saveBounds(bounds{Start: start, Dirty: end})
	}
	return nil
}
