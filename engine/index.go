package engine

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"sort"

	"github.com/highwater-log/highwater/engine/vfs"
)

// entries are an index's records, the mapped ones and then those in memory.
type entries struct {
	base         int64
	size         int
	mapped, tail []byte
}

func (e entries) count() int { return (len(e.mapped) + len(e.tail)) / e.size }

func (e entries) at(i int) []byte {
	if from := i * e.size; from < len(e.mapped) {
		return e.mapped[from:]
	}
	return e.tail[i*e.size-len(e.mapped):]
}

// offsetEntry returns the last offset and the position of a batch.
func (e entries) offsetEntry(i int) (offset, position int64) {
	entry := e.at(i)
	return e.base + int64(binary.BigEndian.Uint32(entry)), int64(binary.BigEndian.Uint32(entry[4:]))
}

// timeEntry returns the largest timestamp so far, and the last offset of the
// batch that carries it.
func (e entries) timeEntry(i int) (timestamp, offset int64) {
	entry := e.at(i)
	return int64(binary.BigEndian.Uint64(entry)), e.base + int64(binary.BigEndian.Uint32(entry[8:]))
}

// floor returns the last offset entry that is within, where entries are within
// up to some point and not after it.
func (e entries) floor(within func(offset, position int64) bool) (offset, position int64, ok bool) {
	i := sort.Search(e.count(), func(i int) bool { return !within(e.offsetEntry(i)) })
	if i == 0 {
		return 0, 0, false
	}
	offset, position = e.offsetEntry(i - 1)
	return offset, position, true
}

// indexesMatch reports whether a segment's index files hold exactly the
// extent's entries.
func (f folder) indexesMatch(e *extent) (bool, error) {
	ok, err := f.indexMatches(f.segmentPath(e.Base, indexSuffix), e.offsets.sum())
	if !ok {
		return false, err
	}
	return f.indexMatches(f.segmentPath(e.Base, timeIndexSuffix), e.times.sum())
}

func (f folder) indexMatches(path string, want indexSum) (ok bool, err error) {
	err = f.withFile(path, vfs.ReadOnly, func(file vfs.File) error {
		size, err := file.Size()
		if err != nil || size != int64(want.Length) {
			return err
		}
		sum := crc32.New(castagnoli)
		buffer := make([]byte, min(size+1, 128<<10))
		_, err = io.CopyBuffer(sum, io.NewSectionReader(file, 0, size), buffer)
		ok = err == nil && sum.Sum32() == want.CRC
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return ok, err
}

// createIndexes writes new index files for an extent whose entries are all in
// memory. They are never synced, since the summary's checksums expose a loss.
func (f folder) createIndexes(e *extent) error {
	err := errors.Join(
		vfs.WriteFile(f.fs, f.segmentPath(e.Base, indexSuffix), e.offsets.tail),
		vfs.WriteFile(f.fs, f.segmentPath(e.Base, timeIndexSuffix), e.times.tail))
	if err == nil {
		e.markIndexesWritten()
	}
	return err
}

func (e *extent) markIndexesWritten() {
	e.offsets, e.times = index{written: e.offsets.sum()}, index{written: e.times.sum()}
}

// extendIndex moves an index's tail to its file, which it maps if need be.
func (f folder) extendIndex(path string, x *index, mapping *vfs.Mapping, capacity int) error {
	if len(x.tail) == 0 {
		return nil
	}
	return f.withFile(path, vfs.ReadWrite, func(file vfs.File) (err error) {
		if *mapping == nil {
			if *mapping, err = file.Map(max(capacity, x.length())); err != nil {
				return err
			}
		}
		if err := file.WriteAt([][]byte{x.tail}, int64(x.written.Length)); err != nil {
			return err
		}
		// Readers may still be searching the old tail, so it is not reused.
		*x = index{written: x.sum()}
		return nil
	})
}

// mapIndex maps the written part of an index. It returns nil if there is none,
// or if the file has since lost some of it.
func (f folder) mapIndex(path string, x index, capacity int) (mapping vfs.Mapping, err error) {
	if x.written.Length == 0 {
		return nil, nil
	}
	err = f.withFile(path, vfs.ReadOnly, func(file vfs.File) error {
		size, err := file.Size()
		if err == nil && size >= int64(x.written.Length) {
			mapping, err = file.Map(max(capacity, x.length()))
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return mapping, err
}
