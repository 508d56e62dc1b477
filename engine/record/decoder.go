package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A tier bounds what decoding may cost. A producer's batch is tried in the light
// tier and, if it outgrows that, again in the heavy one, so that bombs queue
// behind each other and ordinary batches pass them.
type tier struct {
	maxDecoded int           // Of a whole batch: bounds time.
	maxPiece   int           // Of a record or a snappy block, which are held whole.
	maxHistory uint64        // Of a zstd window.
	slots      chan struct{} // One for each producer's batch being decoded.
	decoders   sync.Pool
}

var (
	light = &tier{
		maxDecoded: 16 << 20, maxPiece: 4 << 20, maxHistory: 8 << 20,
		slots: make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
	}
	// A piece may be as large as a whole request is by default, and the window is
	// the largest that libzstd accepts by default.
	heavy = &tier{
		maxDecoded: math.MaxInt, maxPiece: 100 << 20, maxHistory: 128 << 20,
		slots: make(chan struct{}, 1),
	}
)

// inLightestTier runs work, which decodes a producer's batch, while holding a slot.
func inLightestTier(work func(*tier) error) error {
	err := light.run(work)
	if errors.Is(err, ErrTooLarge) {
		return heavy.run(work)
	}
	return err
}

func (t *tier) run(work func(*tier) error) error {
	t.slots <- struct{}{}
	defer func() { <-t.slots }()
	return work(t)
}

const minWindow = 64 << 10

// decoder is the decoded stream of one batch's records.
type decoder struct {
	tier           *tier
	codec          Codec
	stream         io.Reader // Nil once it has ended.
	decoded, limit int
	window         []byte

	payload bytes.Reader
	gzip    gzip.Reader
	snappy  snappyReader
	lz4     *lz4.Reader
	zstd    *zstd.Decoder
}

func (t *tier) openDecoder(b Batch, maxDecodedBytes int) (*decoder, error) {
	d, ok := t.decoders.Get().(*decoder)
	if !ok {
		d = &decoder{tier: t, window: make([]byte, minWindow)}
	}
	d.codec, d.decoded, d.limit = b.Codec(), 0, min(maxDecodedBytes, t.maxDecoded)
	if err := d.start(b[HeaderSize:]); err != nil {
		err = d.explain(err)
		d.release()
		return nil, err
	}
	return d, nil
}

func (d *decoder) start(payload []byte) (err error) {
	d.payload.Reset(payload)
	switch d.codec {
	case Gzip:
		d.stream = &d.gzip
		return d.gzip.Reset(&d.payload)
	case Snappy:
		d.stream = &d.snappy
		return d.snappy.reset(payload, min(d.limit, d.tier.maxPiece))
	case LZ4:
		if d.lz4 == nil {
			d.lz4 = lz4.NewReader(nil)
		}
		d.lz4.Reset(&d.payload)
		d.stream = d.lz4
		return checkLZ4Frame(payload)
	default:
		if d.zstd == nil {
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(d.tier.maxHistory))
			if err != nil {
				return err
			}
		}
		d.stream = d.zstd
		return d.zstd.Reset(&d.payload)
	}
}

// release returns the decoder to its pool, holding neither the batch nor an
// unusually large buffer.
func (d *decoder) release() {
	d.payload.Reset(nil)
	d.snappy.blocks = nil
	if max(len(d.window), cap(d.snappy.buffer)) <= light.maxPiece {
		d.tier.decoders.Put(d)
	}
}

// Read implements io.Reader, within the limit on decoded bytes.
func (d *decoder) Read(p []byte) (int, error) {
	if d.stream == nil {
		return 0, io.EOF
	}
	n, err := d.stream.Read(p)
	if d.decoded += n; d.decoded > d.limit {
		return 0, fmt.Errorf("%w: it decompresses to more than %d bytes", ErrTooLarge, d.limit)
	}
	if errors.Is(err, io.EOF) {
		d.stream = nil
		return n, nil
	}
	if err != nil {
		return 0, d.explain(err)
	}
	return n, nil
}

// slide extends unread, the tail of the window, to at least need bytes or to the
// end of the stream. The window grows only as bytes really arrive.
func (d *decoder) slide(unread []byte, need int) ([]byte, error) {
	if d.stream == nil {
		return unread, nil
	}
	if need > d.tier.maxPiece {
		return nil, fmt.Errorf("%w: a compressed record of %d bytes is above the limit of %d",
			ErrTooLarge, need, d.tier.maxPiece)
	}
	filled := copy(d.window, unread)
	for filled < need && d.stream != nil {
		if filled == len(d.window) {
			grown := make([]byte, min(8*filled, need))
			copy(grown, d.window)
			d.window = grown
		}
		n, err := d.Read(d.window[filled:])
		if err != nil {
			return nil, err
		}
		filled += n
	}
	return d.window[:filled], nil
}

// explain turns a codec's error into one of this package's. It keeps only the
// text of the cause, lest a cut stream pass for io.EOF.
func (d *decoder) explain(err error) error {
	switch {
	case errors.Is(err, ErrTooLarge):
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: zstd needs a window above the limit of %d bytes", ErrTooLarge, d.tier.maxHistory)
	default:
		return fmt.Errorf("%w: %v: %s", ErrInvalid, d.codec, err.Error())
	}
}
