package netio

import (
	"math/bits"
	"sync"
)

// Pooled buffers come in powers of two between these sizes.
const (
	minBufferShift = 14
	maxBufferShift = 22

	minBufferBytes = 1 << minBufferShift
	maxPooledBytes = 1 << maxBufferShift
)

var bufferPools [maxBufferShift - minBufferShift + 1]sync.Pool

// buffer is a pointer to a slice, so that pooling it allocates nothing.
type buffer struct{ bytes []byte }

func poolFor(size int) (pool *sync.Pool, classSize int) {
	shift := max(bits.Len(uint(size-1)), minBufferShift)
	return &bufferPools[shift-minBufferShift], 1 << shift
}

// getBuffer returns a buffer of at least size bytes.
func getBuffer(size int) *buffer {
	if size > maxPooledBytes {
		return &buffer{make([]byte, size)}
	}
	pool, size := poolFor(size)
	if b, ok := pool.Get().(*buffer); ok {
		return b
	}
	return &buffer{make([]byte, size)}
}

func (b *buffer) release() {
	if len(b.bytes) <= maxPooledBytes {
		pool, _ := poolFor(len(b.bytes))
		pool.Put(b)
	}
}
