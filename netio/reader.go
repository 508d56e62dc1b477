package netio

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	prefixBytes = 4
	// maxBurst bounds the frames handed over at once.
	maxBurst = 256
	// maxReadAhead is as far as a buffer grows merely because reads fill it.
	maxReadAhead = 1 << 20
)

// Errors that end a connection.
var (
	errFrameSize = errors.New("frame size out of range")
	errIdle      = errors.New("connection idle for too long")
	errStalled   = errors.New("peer stalled in the middle of a frame")
	errNoMemory  = errors.New("too many large frames are being received at once")
)

// Limits bound what a peer can make a connection hold, and for how long.
type Limits struct {
	MaxFrameBytes int
	// Idle is the longest wait for a frame to begin.
	Idle time.Duration
	// Stall is the longest that a frame may take to arrive, and that a reply
	// may wait for the peer to take any of it.
	Stall time.Duration
}

// Reader splits a connection's bytes into frames.
type Reader struct {
	conn   *net.TCPConn
	raw    syscall.RawConn
	limits Limits

	// budget pays for buffers too large to pool. Nil is unlimited.
	budget  *semaphore.Weighted
	charged int64

	// buf[start:end] is read and not yet handed over. buf is nil while idle.
	buf        *buffer
	start, end int
	usualSize  int
	frames     [][]byte

	since   time.Time // When the present wait, or the present frame, began.
	readErr error
	attempt func(fd uintptr) bool // r.tryRead, bound once.
}

// NewReader reads frames from conn, whose read deadline it takes over.
func NewReader(conn *net.TCPConn, limits Limits) (*Reader, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	r := &Reader{conn: conn, raw: raw, limits: limits, usualSize: minBufferBytes}
	r.attempt = r.tryRead
	return r, r.armDeadline()
}

// Next waits for a frame, and returns it with the others that have arrived
// whole, without their length prefixes. They are valid until the next call.
func (r *Reader) Next() ([][]byte, error) {
	r.since = time.Now()
	for {
		wanted, err := r.split()
		if len(r.frames) > 0 {
			return r.frames, nil
		}
		if err == nil {
			err = r.makeRoom(wanted)
		}
		if err == nil {
			err = r.fill()
		}
		if err != nil {
			return nil, err
		}
	}
}

// Release gives up the reader's buffer, and with it the last frames.
func (r *Reader) Release() {
	if r.buf != nil {
		r.buf.release()
	}
	if r.charged > 0 {
		r.budget.Release(r.charged)
	}
	clear(r.frames[:cap(r.frames)])
	r.buf, r.start, r.end, r.charged = nil, 0, 0, 0
}

// split collects whole frames, and returns the bytes that the next one needs.
func (r *Reader) split() (wanted int, err error) {
	r.frames = r.frames[:0]
	for r.end-r.start >= prefixBytes && len(r.frames) < maxBurst {
		size := int(int32(binary.BigEndian.Uint32(r.buf.bytes[r.start:])))
		if size < 0 || size > r.limits.MaxFrameBytes {
			return 0, fmt.Errorf("%w: %d bytes, and the limit is %d", errFrameSize, size, r.limits.MaxFrameBytes)
		}
		next := r.start + prefixBytes + size
		if next > r.end {
			return prefixBytes + size, nil
		}
		r.frames = append(r.frames, r.buf.bytes[r.start+prefixBytes:next:next])
		r.start = next
	}
	return prefixBytes, nil
}

// makeRoom leaves space to read into. The buffer grows only when it is full, so
// a peer must send 4 MiB before the size that it announces counts.
func (r *Reader) makeRoom(wanted int) error {
	if r.buf == nil {
		return nil
	}
	size := len(r.buf.bytes)
	if r.end == size && size < maxReadAhead {
		r.usualSize = max(r.usualSize, 2*size)
	}
	switch held := r.end - r.start; {
	case held == 0:
		r.Release()
	case held == size && size < maxPooledBytes:
		return r.grow(min(wanted, 4*size, maxPooledBytes))
	case held == size:
		// In one step: readers that held a part of the budget while they waited
		// for more could block one another.
		return r.grow(wanted)
	case r.start+wanted > size:
		r.start, r.end = 0, copy(r.buf.bytes, r.buf.bytes[r.start:r.end])
	}
	return nil
}

func (r *Reader) grow(size int) error {
	var charge int64
	if size <= maxPooledBytes {
		r.usualSize = max(r.usualSize, size)
	} else if r.budget != nil {
		charge = int64(size)
		ctx, cancel := context.WithDeadline(context.Background(), r.since.Add(r.limits.Stall))
		defer cancel()
		if r.budget.Acquire(ctx, charge) != nil {
			return errNoMemory
		}
	}
	grown := getBuffer(size)
	held := copy(grown.bytes, r.buf.bytes[r.start:r.end])
	r.Release()
	r.buf, r.end, r.charged = grown, held, charge
	return nil
}

// fill reads at least one byte. The deadline is a slow tick rather than an
// exact time, which saves moving a timer for every frame.
func (r *Reader) fill() error {
	for {
		midFrame := r.end > r.start
		err := r.raw.Read(r.attempt)
		switch {
		case err == nil:
			if !midFrame {
				r.since = time.Now()
			}
			return r.readErr
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		case midFrame && time.Since(r.since) >= r.limits.Stall:
			return errStalled
		case !midFrame && time.Since(r.since) >= r.limits.Idle && !r.readable():
			return errIdle
		}
		if err := r.armDeadline(); err != nil {
			return err
		}
	}
}

// readable tells a silent peer from a pause of this process.
func (r *Reader) readable() (yes bool) {
	_ = r.raw.Control(func(fd uintptr) {
		var one [1]byte
		_, _, err := syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK)
		yes = err == nil
	})
	return yes
}

func (r *Reader) armDeadline() error {
	return r.conn.SetReadDeadline(time.Now().Add(max(min(r.limits.Idle, r.limits.Stall)/4, time.Millisecond)))
}

// tryRead reports false if the socket has nothing yet.
func (r *Reader) tryRead(fd uintptr) bool {
	if r.buf == nil {
		r.buf = getBuffer(r.usualSize)
	}
	n, err := receive(int(fd), r.buf.bytes[r.end:])
	switch {
	case errors.Is(err, syscall.EAGAIN):
		if r.start == r.end {
			r.Release()
		}
		return false
	case errors.Is(err, syscall.EINTR):
		r.readErr = nil
	case err != nil:
		r.readErr = err
	case n == 0:
		r.readErr = io.EOF
	default:
		r.end, r.readErr = r.end+n, nil
	}
	return true
}
