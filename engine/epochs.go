package engine

import (
	"slices"
	"sort"
)

const noEpoch = -1

// An epochStart is the first offset written under a leader epoch.
type epochStart struct {
	Epoch  int32
	Offset int64
}

// epochs rise strictly in both fields.
type epochs []epochStart

// assign notes that an epoch has reached an offset. Entries that contradict it
// belong to leaderships that wrote nothing here, and go.
func (e *epochs) assign(epoch int32, offset int64) {
	list := *e
	if epoch < 0 {
		return
	}
	for len(list) > 0 {
		last := list[len(list)-1]
		if last.Epoch == epoch && last.Offset <= offset {
			*e = list
			return
		}
		if last.Epoch < epoch && last.Offset < offset {
			break
		}
		list = list[:len(list)-1]
	}
	*e = append(list, epochStart{epoch, offset})
}

// countThrough counts the epochs that start at or below an offset.
func (e epochs) countThrough(offset int64) int {
	return sort.Search(len(e), func(i int) bool { return e[i].Offset > offset })
}

func (e epochs) at(offset int64) int32 {
	if n := e.countThrough(offset); n > 0 {
		return e[n-1].Epoch
	}
	return noEpoch
}

func (e epochs) end(epoch int32, logEnd int64) (found int32, end int64) {
	next := sort.Search(len(e), func(i int) bool { return e[i].Epoch > epoch })
	switch {
	case epoch < 0 || len(e) == 0 || epoch > e[len(e)-1].Epoch:
		return noEpoch, -1
	case next == len(e):
		return epoch, logEnd
	case next == 0:
		return epoch, e[0].Offset
	}
	return e[next-1].Epoch, e[next].Offset
}

// dropFrom forgets the epochs that start at or above end.
func (e *epochs) dropFrom(end int64) { *e = (*e)[:e.countThrough(end-1)] }

// dropBelow moves the first entry up to the log's start.
func (e *epochs) dropBelow(start int64) {
	if n := e.countThrough(start); n > 0 {
		*e = slices.Delete(*e, 0, n-1)
		(*e)[0].Offset = start
	}
}

// BeginEpoch notes that this replica leads from the log end under a new epoch.
func (l *Log) BeginEpoch(epoch int32) {
	l.appendMu.Lock()
	defer l.appendMu.Unlock()
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	l.epochs.assign(epoch, l.end.Load())
}

// LastEpoch returns the epoch of the last batch, or -1 if the log is empty.
func (l *Log) LastEpoch() int32 {
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	return l.epochs.at(l.end.Load() - 1)
}

// EpochAt returns the epoch in force at an offset, or -1 if none is known.
func (l *Log) EpochAt(offset int64) int32 {
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	return l.epochs.at(offset)
}

// EpochEnd returns the greatest known epoch at or below the given one (or that
// one itself, if all are later) and the offset at which the next begins. The
// latest epoch ends at the log end; one above it, or undefined, gives -1, -1.
func (l *Log) EpochEnd(epoch int32) (found int32, end int64) {
	l.viewMu.Lock()
	defer l.viewMu.Unlock()
	return l.epochs.end(epoch, l.end.Load())
}
