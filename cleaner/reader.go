package cleaner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/engine/record"
)

// chunkBytes is the size of a read or a write: enough to repay the system call,
// and small enough to be worked on from the CPU's cache.
const chunkBytes = 256 << 10

// errEnough is how a visitor ends a scan early.
var errEnough = errors.New("enough")

// A visitor gets each batch, valid until it returns, and whether it is the segment's last.
type visitor func(b record.Batch, last bool) error

// scan shows visit the batches of a segment from the one that holds offset. It
// checks each first, since a rewrite would give damaged bytes a valid checksum.
func (p *pass) scan(s engine.Segment, offset int64, visit visitor) error {
	span, err := p.log.Read(s, offset)
	if err != nil {
		return err
	}
	defer span.Release()
	var unread []byte
	next := s.Base
	for at := 0; at < span.Len(); {
		b, rest, err := record.Next(unread)
		if errors.Is(err, record.ErrPartial) && wanted(unread) <= span.Len()-at {
			if unread, err = p.readMore(span, at, unread); err != nil {
				return err
			}
			continue
		}
		if err == nil {
			err = check(b, next, s.End)
		}
		if err != nil {
			return fmt.Errorf("segment %020d is damaged at byte %d: %w", s.Base, span.Position()+int64(at), err)
		}
		at, unread, next = at+len(b), rest, b.LastOffset()+1
		if err := visit(b, at == span.Len()); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return fmt.Errorf("segment %020d, batch at offset %d: %w", s.Base, b.BaseOffset(), err)
		}
	}
	return nil
}

// wanted is the least length of the batch that partial begins.
func wanted(partial []byte) int {
	if len(partial) < record.HeaderSize {
		return record.HeaderSize
	}
	return record.Batch(partial).Size()
}

// readMore extends partial, which starts at byte at of the span.
func (p *pass) readMore(span engine.Span, at int, partial []byte) ([]byte, error) {
	size := min(max(chunkBytes, wanted(partial)), span.Len()-at)
	p.in = append(slices.Grow(p.in[:0], size), partial...)[:size]
	n, err := span.ReadAt(p.in[len(partial):], int64(at+len(partial)))
	if err != nil {
		return nil, err
	}
	p.report.BytesRead += int64(n)
	return p.in, p.pace(n)
}

// check verifies a batch, and its base offset too, which the checksum leaves out.
func check(b record.Batch, from, to int64) error {
	if first, last := b.BaseOffset(), b.LastOffset(); first < from || last < first || last >= to {
		return fmt.Errorf("%w: offsets %d to %d lie outside %d to %d", record.ErrCorrupt, first, last, from, to-1)
	}
	return b.Verify()
}
