package record

import (
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	// stageSize is how many bytes gather before a codec sees them.
	stageSize = 64 << 10
	// zstdWindow is what libzstd uses at its default level.
	zstdWindow = 2 << 20
)

// compressor is what the gzip, lz4 and zstd writers share.
type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// encoder appends the records of one batch to its header, under one codec.
type encoder struct {
	codec  Codec
	out    appender
	staged []byte
	stream compressor // Nil for None and Snappy.
}

type appender []byte

func (a *appender) Write(p []byte) (int, error) {
	*a = append(*a, p...)
	return len(p), nil
}

var encoders [Zstd + 1]sync.Pool

// newEncoder starts a batch after header. The codec must be a known one.
func newEncoder(header Batch, codec Codec) *encoder {
	e, ok := encoders[codec].Get().(*encoder)
	if !ok {
		e = &encoder{codec: codec, stream: newCompressor(codec)}
	}
	header.setCodec(codec)
	e.out, e.staged = appender(header), e.staged[:0]
	if codec == Snappy {
		e.out = append(e.out, xerialHeader...)
	}
	if e.stream != nil {
		e.stream.Reset(&e.out)
	}
	return e
}

func newCompressor(codec Codec) compressor {
	switch codec {
	case Gzip:
		return gzip.NewWriter(nil)
	case LZ4:
		// As Kafka writes it: its reader allocates a whole block for every batch.
		w := lz4.NewWriter(nil)
		mustEncode(w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)))
		return w
	case Zstd:
		w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWindow), zstd.WithEncoderCRC(false))
		mustEncode(err)
		return w
	default:
		return nil
	}
}

func (e *encoder) write(p []byte) {
	if e.codec == None {
		e.out = append(e.out, p...)
		return
	}
	for len(p) > 0 {
		n := min(len(p), stageSize-len(e.staged))
		e.staged, p = append(e.staged, p[:n]...), p[n:]
		if len(e.staged) == stageSize {
			e.flush()
		}
	}
}

func (e *encoder) flush() {
	if e.codec == Snappy {
		e.out = appendXerialBlocks(e.out, e.staged)
	} else if len(e.staged) > 0 {
		_, err := e.stream.Write(e.staged)
		mustEncode(err)
	}
	e.staged = e.staged[:0]
}

// close returns the batch, without its length and checksum, and releases the encoder.
func (e *encoder) close() Batch {
	e.flush()
	if e.stream != nil {
		mustEncode(e.stream.Close())
	}
	b := Batch(e.out)
	e.out = nil
	encoders[e.codec].Put(e)
	return b
}

// mustEncode guards calls that no input can fail: the options are constants and
// the output is memory.
func mustEncode(err error) {
	if err != nil {
		panic(fmt.Sprintf("record: compressing into memory: %v", err))
	}
}
