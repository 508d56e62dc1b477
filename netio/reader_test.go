package netio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"
)

func randomBytes(seed uint64, n int) []byte {
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], seed)
	p := make([]byte, n)
	_, _ = rand.NewChaCha8(key).Read(p)
	return p
}

func TestFramesOfAnySizeSurviveAnySplit(t *testing.T) {
	server := serve(t, NewServer(testOptions()), echo)
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		var payloads [][]byte
		for i := range uint64(30) {
			payloads = append(payloads, randomBytes(i, random.IntN(1<<random.IntN(24))))
		}
		conn, stream := server.dial(t), framed(payloads...)
		go func() {
			for len(stream) > 0 {
				n, err := conn.Write(stream[:min(len(stream), 1+random.IntN(1<<random.IntN(20)))])
				if stream = stream[n:]; err != nil {
					return
				}
			}
		}()
		for i, want := range payloads {
			if got := mustRead(t, conn); !bytes.Equal(got, want) {
				t.Fatalf("seed %d: frame %d of %d bytes came back as %d other bytes", seed, i, len(want), len(got))
			}
		}
	}
}

func TestABadSizeClosesOnlyThatConnectionAfterEarlierReplies(t *testing.T) {
	server := serve(t, NewServer(testOptions()), echo)
	bystander := server.dial(t)
	for _, size := range []uint32{16<<20 + 1, 0xffffffff} {
		conn := server.dial(t)
		mustWrite(t, conn, binary.BigEndian.AppendUint32(framed([]byte("first")), size))
		if got := mustRead(t, conn); string(got) != "first" {
			t.Fatalf("got %q", got)
		}
		if err := receiveFrom(t, server.ended); !errors.Is(err, errFrameSize) {
			t.Fatalf("size %d ended with %v", size, err)
		}
	}
	mustWrite(t, bystander, framed([]byte("still here")))
	mustRead(t, bystander)
}

func TestSilentPeersAreDropped(t *testing.T) {
	for want, stream := range map[error][]byte{errIdle: nil, errStalled: framed(make([]byte, 100))[:50]} {
		opts := testOptions()
		if opts.Stall = 20 * time.Millisecond; stream == nil {
			opts.Idle = opts.Stall
		}
		server := serve(t, NewServer(opts), echo)
		mustWrite(t, server.dial(t), stream)
		if err := receiveFrom(t, server.ended); !errors.Is(err, want) {
			t.Errorf("ended with %v, want %v", err, want)
		}
	}
}

func TestAnnouncingALargeFrameTakesNoMemoryFromOthers(t *testing.T) {
	server := serve(t, NewServer(testOptions()), echo)
	for range 20 { // Twenty times what the budget could hold.
		mustWrite(t, server.dial(t), append(binary.BigEndian.AppendUint32(nil, 16<<20), make([]byte, 64<<10)...))
	}
	conn, large := server.dial(t), randomBytes(1, 16<<20)
	for range 3 { // The budget comes back each time.
		mustWrite(t, conn, framed(large))
		if !bytes.Equal(mustRead(t, conn), large) {
			t.Fatal("the large frame came back changed")
		}
	}
}

func TestLargeFramesThatArriveTogetherTakeTurns(t *testing.T) {
	const size, peers = 17 << 20, 4
	opts := testOptions()
	opts.MaxFrameBytes, opts.LargeFrameBytes = size, 2*size
	handled := make(chan int, peers)
	server := serve(t, NewServer(opts), func(_ *Conn, frame []byte) error {
		handled <- len(frame)
		return nil
	})
	stream := framed(make([]byte, size))
	for range peers {
		conn := server.dial(t)
		go func() { _, _ = conn.Write(stream) }()
	}
	for range peers {
		if got := receiveFrom(t, handled); got != size {
			t.Fatalf("a frame has %d bytes", got)
		}
	}
}

func TestConnectionsPastTheLimitAreClosedAtOnce(t *testing.T) {
	opts := testOptions()
	opts.Admit = AtMost(1)
	server := serve(t, NewServer(opts), echo)
	first := server.dial(t)
	mustWrite(t, first, framed(nil))
	mustRead(t, first)
	if _, err := readFrame(server.dial(t)); !errors.Is(err, io.EOF) {
		t.Fatalf("the second connection read %v, want EOF", err)
	}
}

// FuzzFrames checks the reader against the plainest way to split a stream. It
// feeds the buffer directly, in pieces, as reads from a socket would.
func FuzzFrames(f *testing.F) {
	f.Add(framed([]byte("a"), nil, []byte("bcd")), uint16(1), uint8(1))
	f.Add(framed(make([]byte, 300))[:200], uint16(7), uint8(200))
	f.Add([]byte{0, 0, 0x90, 0, 1, 2, 3}, uint16(5000), uint8(255))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff}, uint16(3), uint8(1))
	f.Fuzz(func(t *testing.T, pattern []byte, piece uint16, repeat uint8) {
		const limit = 1 << 16
		stream := bytes.Repeat(pattern, int(repeat)*int(repeat)/(1+len(pattern)/16)+1)
		r := &Reader{limits: Limits{MaxFrameBytes: limit}, usualSize: minBufferBytes}
		defer r.Release()
		unread, unchecked := stream, stream
		for {
			wanted, err := r.split()
			for _, frame := range r.frames {
				if want := framed(frame); !bytes.HasPrefix(unchecked, want) || len(frame) > limit {
					t.Fatalf("a frame of %d bytes is not what the stream holds", len(frame))
				}
				unchecked = unchecked[prefixBytes+len(frame):]
			}
			if len(r.frames) > 0 {
				continue
			}
			if err != nil || len(unread) == 0 {
				checkNoFrameIsLeft(t, unchecked, limit, err)
				return
			}
			if err := r.makeRoom(wanted); err != nil {
				t.Fatal(err)
			}
			if r.buf == nil {
				r.buf = getBuffer(r.usualSize)
			}
			n := copy(r.buf.bytes[r.end:], unread[:min(len(unread), int(piece)+1)])
			if n == 0 {
				t.Fatal("the reader made no room")
			}
			r.end, unread = r.end+n, unread[n:]
		}
	})
}

func checkNoFrameIsLeft(t *testing.T, rest []byte, limit uint32, err error) {
	size := uint32(0)
	if len(rest) >= prefixBytes {
		size = binary.BigEndian.Uint32(rest)
	}
	if (size > limit) != (err != nil) || (err == nil && len(rest) >= prefixBytes+int(size)) {
		t.Fatalf("stopped with %v at a frame of %d bytes, with %d left", err, size, len(rest))
	}
}
