package engine

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/highwater-log/highwater/engine/record"
)

const (
	// lookupChunk covers the stretch between two index entries in one read.
	lookupChunk = 4096 + 2*record.HeaderSize
	scanChunk   = 256 << 10
	// maxDecodedBytes admits whatever a producer could have been allowed.
	maxDecodedBytes = 1<<31 - 9
)

var scanBuffers = sync.Pool{New: func() any { return new([]byte) }}

// A scanner walks the batches of a file. What it returns is valid until its
// next read.
type scanner struct {
	file          io.ReaderAt
	path          string
	position, end int64
	chunk         int64 // how far to read ahead

	buffer   *[]byte
	buffered int64 // the position of the buffer's first byte
}

func newScanner(file io.ReaderAt, path string, end, chunk int64) scanner {
	buffer := scanBuffers.Get().(*[]byte)
	*buffer = (*buffer)[:0]
	return scanner{file: file, path: path, end: end, chunk: chunk, buffer: buffer}
}

func (s *scanner) close() {
	if cap(*s.buffer) <= 8*scanChunk {
		scanBuffers.Put(s.buffer)
	}
}

func (s *scanner) more() bool { return s.position < s.end }

// skip moves past the batch whose header was just read.
func (s *scanner) skip(b record.Batch) {
	s.position += int64(b.Size())
}

func (s *scanner) damage(cause error) *DamageError {
	return &DamageError{File: s.path, Position: s.position, Cause: cause}
}

// peek returns the n bytes at the position, reading ahead if it must read.
func (s *scanner) peek(n, ahead int64) ([]byte, error) {
	if s.position+n > s.end {
		return nil, s.damage(record.ErrPartial)
	}
	from := s.position - s.buffered
	if from >= 0 && from+n <= int64(len(*s.buffer)) {
		return (*s.buffer)[from : from+n], nil
	}
	want := min(max(n, ahead), s.end-s.position)
	if int64(cap(*s.buffer)) < want {
		*s.buffer = make([]byte, want)
	}
	read, err := s.file.ReadAt((*s.buffer)[:want], s.position)
	*s.buffer, s.buffered = (*s.buffer)[:read], s.position
	switch {
	case int64(read) >= n:
		return (*s.buffer)[:n], nil
	case errors.Is(err, io.EOF):
		return nil, s.damage(record.ErrPartial)
	}
	return nil, err
}

// header returns the header of the batch at the position, which is whole.
func (s *scanner) header() (record.Batch, error) {
	ahead := s.chunk
	if skipped := s.position - s.buffered - int64(len(*s.buffer)); len(*s.buffer) > 0 && skipped > lookupChunk {
		ahead = lookupChunk // Among large batches, reading ahead would copy bodies for nothing.
	}
	data, err := s.peek(record.HeaderSize, ahead)
	if err != nil {
		return nil, err
	}
	b := record.Batch(data)
	switch {
	case b.Size() < record.HeaderSize:
		return nil, s.damage(fmt.Errorf("%w: a batch of %d bytes", record.ErrCorrupt, b.Size()))
	case b.Magic() != 2:
		return nil, s.damage(fmt.Errorf("%w: magic %d, where only 2 is supported", record.ErrCorrupt, b.Magic()))
	case s.position+int64(b.Size()) > s.end:
		return nil, s.damage(record.ErrPartial)
	}
	return b, nil
}

// whole returns the batch at the position, unverified.
func (s *scanner) whole() (record.Batch, error) {
	b, err := s.header()
	if err != nil {
		return nil, err
	}
	return s.peek(int64(b.Size()), int64(b.Size())+s.chunk/2)
}

// verified returns the batch at the position if its checksum holds.
func (s *scanner) verified() (record.Batch, error) {
	b, err := s.whole()
	if err != nil {
		return nil, err
	}
	if err := b.Verify(); err != nil {
		return nil, s.damage(err)
	}
	return b, nil
}
