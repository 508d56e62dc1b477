package netio

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"
)

const (
	// sendfileThreshold is the size from which sendfile beats a read and a
	// write; BenchmarkSendRange measures it.
	sendfileThreshold = 8 << 10
	// maxInlineBytes bounds the file bytes that one reply copies into memory.
	maxInlineBytes = 256 << 10
)

// errCut ends a connection whose reply refers to bytes that were truncated.
var errCut = errors.New("a file was truncated while it was being sent")

// FileRange is a run of bytes in a file that stays open until Release.
type FileRange interface {
	Len() int
	// Fd and Position locate the range for sendfile, if it is in a real file.
	Fd() (fd int, ok bool)
	Position() int64
	// ReadAt reads relative to the start of the range.
	ReadAt(p []byte, off int64) (int, error)
	// Recent reports whether the range was just written, so that reading it will not wait for a disk.
	Recent() bool
	// Cut reports whether truncation has removed any of the range.
	Cut() bool
	Release()
}

// Reply is one outgoing frame: bytes, with file ranges spliced between them.
// It belongs to whoever reserved it until Finish or Send.
type Reply struct {
	// Bytes is appended to. It starts with room for the length prefix.
	Bytes []byte

	conn     *Conn
	ranges   []splice
	weight   int
	finished bool
	err      error
}

// splice is a file range that goes out before Bytes[at].
type splice struct {
	FileRange
	at int
}

var replyPool = sync.Pool{New: func() any { return new(Reply) }}

// AppendRange adds a file range, and takes over releasing it.
func (r *Reply) AppendRange(file FileRange) {
	at, size := len(r.Bytes), file.Len()
	if size >= r.conn.server.copyBelow || at+size > maxInlineBytes {
		r.ranges = append(r.ranges, splice{file, at})
		return
	}
	defer file.Release()
	r.Bytes = slices.Grow(r.Bytes, size)[:at+size]
	if err := readRange(file, r.Bytes[at:], 0); err != nil {
		r.err = err
	}
}

func readRange(file FileRange, p []byte, off int) error {
	var err error
	if fd, ok := file.Fd(); !ok || !file.Recent() || !readCached(fd, p, file.Position()+int64(off)) {
		_, err = file.ReadAt(p, int64(off))
	}
	if file.Cut() {
		return errCut
	}
	return err
}

// Finish marks the reply complete. It leaves with the connection's next Flush.
func (r *Reply) Finish() {
	size := len(r.Bytes) - prefixBytes
	for _, s := range r.ranges {
		size += s.Len()
	}
	binary.BigEndian.PutUint32(r.Bytes, uint32(size))
	r.conn.finish(r)
}

// Send finishes the reply and flushes its connection.
func (r *Reply) Send() {
	conn := r.conn
	r.Finish()
	conn.Flush()
}

// absorb moves next onto the end of r, so that both share a write.
func (r *Reply) absorb(next *Reply) {
	for _, s := range next.ranges {
		r.ranges = append(r.ranges, splice{s.FileRange, len(r.Bytes) + s.at})
	}
	r.Bytes = append(r.Bytes, next.Bytes...)
	r.weight += next.weight
	if r.err == nil {
		r.err = next.err
	}
	next.recycle()
}

// release unpins the reply's files and recycles it.
func (r *Reply) release() {
	for _, s := range r.ranges {
		s.Release()
	}
	r.recycle()
}

func (r *Reply) recycle() {
	if cap(r.Bytes) > 2*maxInlineBytes {
		r.Bytes = nil
	}
	clear(r.ranges)
	*r = Reply{Bytes: r.Bytes[:0], ranges: r.ranges[:0]}
	replyPool.Put(r)
}
