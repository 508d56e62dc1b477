package engine

import (
	"sort"
	"sync"
	"sync/atomic"
)

// noPrologue means that the first segment has no known past.
const noPrologue = -1

// Log is one partition. It is safe for concurrent use.
type Log struct {
	store   *Store
	id      PartitionID
	topicID [16]byte
	folder  folder
	damage  error // found on opening

	config atomic.Pointer[Config]
	closed atomic.Bool
	// start <= highWatermark <= end, and synced <= end. All change under viewMu.
	start, highWatermark, end, synced atomic.Int64
	size                              atomic.Int64
	// truncations tells a reader or the cleaner that what it saw may be gone.
	truncations         atomic.Int64
	lastSync, lastSweep atomic.Int64
	// unborn holds until the folder's name and its topic id are durable.
	unborn atomic.Bool

	// Locks are taken in the order in which they appear here.

	// structureMu is held to remove, replace or reopen segment files.
	structureMu sync.Mutex
	// prologue is the base of the last deleted segment, whose summary is kept
	// for its producers.
	prologue int64

	// syncMu is held while syncing. Callers that queue on it share the next sync.
	syncMu sync.Mutex

	// appendMu is the append lock. Only truncation syncs under it, because an
	// append must not reuse offsets before their removal is durable.
	appendMu sync.Mutex
	writer   writer

	// viewMu guards what readers see. No I/O runs under it.
	viewMu    sync.Mutex
	segments  []*segment // by base; the last is active, and always open
	unsettled []*segment // sealed, and waiting for a sync and a summary
	idle      []*segment // sealed and open, longest open first
	recent    recentBatches
	epochs    epochs
	dirty     int64 // the cleaner's first dirty offset
}

// ID returns the partition that the log holds.
func (l *Log) ID() PartitionID { return l.id }

// Config returns the settings in force.
func (l *Log) Config() Config { return *l.config.Load() }

// StartOffset returns the first offset that may be read.
func (l *Log) StartOffset() int64 { return l.start.Load() }

// EndOffset returns the offset that the next record gets.
func (l *Log) EndOffset() int64 { return l.end.Load() }

// HighWatermark returns the offset below which records are committed.
func (l *Log) HighWatermark() int64 { return l.highWatermark.Load() }

// Size returns the bytes in all .log files.
func (l *Log) Size() int64 { return l.size.Load() }

// Damage returns the [DamageError] that cut the log short when it was opened,
// or nil. A torn last batch is not damage.
func (l *Log) Damage() error { return l.damage }

// SetHighWatermark sets the high watermark, within the log's start and end.
func (l *Log) SetHighWatermark(offset int64) {
	if offset == l.highWatermark.Load() {
		return
	}
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	l.highWatermark.Store(max(l.start.Load(), min(offset, l.end.Load())))
}

// SetConfig changes the settings. A larger IndexBytes applies from the next segment.
func (l *Log) SetConfig(cfg Config) { l.config.Store(cfg.usable()) }

func (l *Log) now() int64 { return l.store.now().UnixMilli() }

// writable returns the reason, if any, why the log's files cannot be changed.
func (l *Log) writable() error {
	if l.closed.Load() {
		return ErrClosed
	}
	return l.store.Err()
}

func (l *Log) active() *segment { return l.segments[len(l.segments)-1] }

func (l *Log) sealed() []*segment { return l.segments[:len(l.segments)-1] }

// find returns the index of the last segment based at or below an offset, or 0.
func (l *Log) find(offset int64) int {
	return max(sort.Search(len(l.segments), func(i int) bool { return l.segments[i].base > offset })-1, 0)
}

// setSegments publishes a new list. The caller holds viewMu.
func (l *Log) setSegments(segments []*segment) {
	l.segments, l.unsettled = segments, nil
	var size int64
	for _, s := range segments {
		size += s.extent.Size
		if s.history != nil {
			l.unsettled = append(l.unsettled, s)
		}
	}
	l.size.Store(size)
}

// exclusively runs a change with appends, syncs and other changes held off.
func (l *Log) exclusively(change func() error) error {
	l.structureMu.Lock()
	defer l.structureMu.Unlock()
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.appendMu.Lock()
	defer l.appendMu.Unlock()
	return change()
}
