package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// Recompress returns a valid batch under another codec, for a topic's
// compression.type, or b itself if it has that codec already. It works within
// the limits of [Validate], and gives [ErrTooLarge] for a result above 100 MiB.
func Recompress(b Batch, to Codec, maxDecodedBytes int) (out Batch, err error) {
	switch {
	case !b.Codec().known() || !to.known():
		return nil, fmt.Errorf("%w: from %v to %v", ErrCodec, b.Codec(), to)
	case b.Codec() == to:
		return b, nil
	}
	err = inLightestTier(func(t *tier) error {
		e := newEncoder(bytes.Clone(b[:HeaderSize]), to)
		err := e.copyRecords(b, t, maxDecodedBytes)
		out = e.close()
		return err
	})
	if err != nil {
		return nil, err
	}
	return out.finish(), nil
}

func (e *encoder) copyRecords(b Batch, limits *tier, maxDecodedBytes int) error {
	if b.Codec() == None {
		e.write(b[HeaderSize:])
		return nil
	}
	d, err := limits.openDecoder(b, maxDecodedBytes)
	if err != nil {
		return err
	}
	defer d.release()
	for len(e.out) <= limits.maxPiece {
		n, err := d.Read(d.window)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		e.write(d.window[:n])
	}
	return fmt.Errorf("%w: as %v it is above the limit of %d bytes", ErrTooLarge, e.codec, limits.maxPiece)
}

// Filter says how compaction changes a batch.
type Filter struct {
	// Keep reports whether a record stays, given its index, from 0, and its offset.
	// It may be asked twice.
	Keep func(index int, offset int64) bool
	// SetHorizon gives the batch Horizon as its delete horizon. Otherwise it
	// keeps the one it has, if any.
	SetHorizon bool
	Horizon    int64
}

// Apply appends to dst a batch of the records of b that stay, and returns dst.
// The records keep their offsets and timestamps; the batch keeps its offset
// range, leader epoch, producer fields and codec. If none stays, the result is
// that of [AppendEmpty].
func (f Filter) Apply(dst []byte, b Batch) ([]byte, error) {
	s, err := newScanner(b, heavy, math.MaxInt)
	if err != nil {
		return dst, err
	}
	defer s.close()
	s.skim = true
	header := Batch(append(dst[len(dst):], b[:HeaderSize]...))
	if f.SetHorizon {
		header.setAttributes(b.attributes() | deleteHorizonBit)
		header.setInt64(atBaseTimestamp, f.Horizon)
	}
	baseOffset, baseTimestamp := header.BaseOffset(), header.BaseTimestamp()

	e := newEncoder(header, b.Codec())
	count, maxTimestamp := int32(0), int64(noTimestamp)
	for s.skipUnwanted(f.Keep); s.next(); s.skipUnwanted(f.Keep) {
		if r := &s.record; f.Keep(int(s.index-1), r.Offset) {
			var prefix [1 + 3*binary.MaxVarintLen64]byte
			e.write(appendPrefix(prefix[:0], r.Timestamp-baseTimestamp, r.Offset-baseOffset, len(r.fields)))
			e.write(r.fields)
			count, maxTimestamp = count+1, max(maxTimestamp, r.Timestamp)
		}
	}
	out := e.close()
	if s.err != nil {
		return dst, s.err
	}
	if count == 0 {
		return AppendEmpty(dst, b), nil
	}
	out.setInt32(atCount, count)
	out.setInt64(atMaxTimestamp, maxTimestamp)
	// Usually out already lies in dst's spare capacity, and this moves nothing.
	// Otherwise dst grows by the room that the codec needed, for next time.
	return append(slices.Grow(dst, cap(out)), out.finish()...), nil
}

// AppendEmpty appends to dst a batch with no records that still carries b's
// offset range, leader epoch, producer fields and MaxTimestamp.
func AppendEmpty(dst []byte, b Batch) []byte {
	dst = append(dst, b[:HeaderSize]...)
	empty := Batch(dst[len(dst)-HeaderSize:])
	empty.setAttributes(b.attributes() &^ (codecMask | deleteHorizonBit))
	empty.setInt64(atBaseTimestamp, noTimestamp)
	empty.setInt32(atCount, 0)
	empty.finish()
	return dst
}
