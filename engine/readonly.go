package engine

import (
	"fmt"
	"path/filepath"

	"github.com/highwater-log/highwater/engine/vfs"
)

// OpenReadOnly opens a partition's folder, written by highwater or by Kafka, as
// it stands. It takes no lock and changes nothing; every write gives
// [ErrReadOnly]. Segments without a summary, as all of Kafka's are, are verified
// and indexed in memory. The log ends at the first damage, which [Log.Damage]
// reports, and all of it counts as committed.
func OpenReadOnly(dir string) (*Log, error) {
	store := newStore(filepath.Dir(dir), StoreOptions{})
	store.err.Store(&ErrReadOnly)
	id, _ := parsePartitionID(filepath.Base(dir))
	l := store.newLog(id, [16]byte{}, DefaultConfig())
	l.folder.dir = dir

	names, err := vfs.OS.List(dir)
	if err != nil {
		return nil, err
	}
	bases := basesWith(names, logSuffix)
	if len(bases) == 0 {
		return nil, fmt.Errorf("%s is not a partition's folder: it holds no segment", dir)
	}
	start, err := l.loadBounds()
	if err != nil {
		return nil, err
	}
	s := survey{folder: l.folder, clean: true, foreign: true, indexInterval: DefaultConfig().IndexIntervalBytes, now: l.now()}
	if err := s.run(bases, start, nil); err != nil {
		return nil, err
	}
	if s.broken != nil && !s.torn {
		l.damage = s.broken
	}
	l.adoptSurvey(&s, s.sound, start)
	l.unsettled = nil
	l.highWatermark.Store(l.end.Load())
	l.epochs.dropBelow(l.start.Load())
	if l.active().handle, err = l.folder.openSegment(&l.active().extent, vfs.ReadOnly, 0); err != nil {
		return nil, err
	}
	return l, nil
}
