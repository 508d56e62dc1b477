package engine

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/engine/vfs"
)

// index prints an index and checks each entry against the segment's headers.
func (d *dumper) index(f folder, base int64, suffix string) error {
	path := f.segmentPath(base, suffix)
	// The index is read first: a running broker writes batches before their entries.
	data, err := vfs.ReadFile(d.fs, path)
	if err != nil {
		return err
	}
	e, check := entries{base: base, size: offsetEntrySize}, d.offsetEntry
	if suffix == timeIndexSuffix {
		e.size, check = timeEntrySize, d.timeEntry
	}
	d.printf("%s\n", path)
	if extra := len(data) % e.size; extra > 0 {
		data = data[:len(data)-extra]
		d.report(&DamageError{File: path, Position: int64(len(data)), Cause: errors.New("the file ends inside an entry")})
	}
	// Kafka preallocates the indexes of an active segment, which end in zeros.
	used := len(bytes.TrimRight(data, "\x00"))
	e.mapped = data[:(used+e.size-1)/e.size*e.size]

	logPath := f.segmentPath(base, logSuffix)
	return f.withFile(logPath, vfs.ReadOnly, func(file vfs.File) error {
		size, err := file.Size()
		if err != nil {
			return err
		}
		s := newScanner(file, logPath, size, scanChunk)
		defer s.close()
		for i := range e.count() {
			if err := check(&s, e, i); err != nil {
				return &DamageError{File: path, Position: int64(i * e.size), Cause: err}
			}
		}
		d.printf("total entries=%d\n", e.count())
		return nil
	})
}

// advanceTo scans on to the batch that ends at an offset, and returns its header
// and position.
func (s *scanner) advanceTo(offset int64) (record.Batch, int64, error) {
	for s.more() {
		b, err := s.header()
		if err != nil {
			return nil, 0, err
		}
		position := s.position
		if s.skip(b); b.LastOffset() == offset {
			return b, position, nil
		}
	}
	return nil, 0, fmt.Errorf("no batch after the previous entry's ends at offset %d", offset)
}

func (d *dumper) offsetEntry(s *scanner, e entries, i int) error {
	offset, position := e.offsetEntry(i)
	d.printf("entry offset=%d position=%d\n", offset, position)
	_, actual, err := s.advanceTo(offset)
	if err == nil && actual != position {
		return fmt.Errorf("the batch that ends at offset %d is at position %d, not %d", offset, actual, position)
	}
	return err
}

func (d *dumper) timeEntry(s *scanner, e entries, i int) error {
	timestamp, offset := e.timeEntry(i)
	d.printf("entry timestamp=%d offset=%d\n", timestamp, offset)
	if previous, _ := e.timeEntry(max(i-1, 0)); i > 0 && timestamp <= previous {
		return fmt.Errorf("timestamp %d does not rise above %d", timestamp, previous)
	}
	b, _, err := s.advanceTo(offset)
	if err == nil && b.MaxTimestamp() != timestamp {
		return fmt.Errorf("the batch that ends at offset %d has timestamp %d, not %d", offset, b.MaxTimestamp(), timestamp)
	}
	return err
}
