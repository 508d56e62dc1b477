package engine

import (
	"errors"
	"io"
)

// Span is a range of a segment file, which stays readable until Release even if
// the segment is deleted or replaced. The zero Span is empty.
type Span struct {
	segment  *segment
	handle   *handle
	position int64
	length   int
	short    bool
	recent   bool
}

// Len returns the number of bytes.
func (s Span) Len() int { return s.length }

// Short reports whether the read left batches below its limit, because it
// reached maxBytes or the end of a segment. Waiting would not make it longer.
func (s Span) Short() bool { return s.short }

// Recent reports whether the span was written in the two seconds before it was
// read, and so is all but surely in the page cache.
func (s Span) Recent() bool { return s.recent }

// Position returns where the span starts in its file.
func (s Span) Position() int64 { return s.position }

// Fd returns the file's descriptor, for sendfile. There is none if the span is
// empty or the file system is a fake.
func (s Span) Fd() (fd int, ok bool) {
	if s.handle == nil {
		return -1, false
	}
	return s.handle.file.Fd()
}

// Cut reports whether truncation has removed some of the span. It turns true
// before the bytes go, so bytes read before a false answer are sound.
func (s Span) Cut() bool {
	return s.handle != nil && s.segment.cutAt.Load() < s.position+int64(s.length)
}

// ReadAt implements [io.ReaderAt], counting from the start of the span. It
// returns [ErrTruncated] once the span is cut.
func (s Span) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, errors.New("engine: read before the start of a span")
	}
	n := int(min(int64(len(p)), max(int64(s.length)-off, 0)))
	var err error
	if n > 0 {
		n, err = s.handle.file.ReadAt(p[:n], s.position+off)
	}
	switch {
	case s.Cut():
		return 0, ErrTruncated
	case errors.Is(err, io.EOF):
		return n, &DamageError{File: s.handle.path, Position: s.position + off + int64(n), Cause: io.ErrUnexpectedEOF}
	case err == nil && n < len(p):
		return n, io.EOF
	}
	return n, err
}

// Release unpins the span. Call it once, however often the Span was copied.
func (s Span) Release() { s.handle.release() }
