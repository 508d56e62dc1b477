package netio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestRepliesLeaveInTheOrderReserved(t *testing.T) {
	const requests = 200
	reserved := make(chan *Reply, requests)
	server := serve(t, NewServer(testOptions()), func(c *Conn, frame []byte) error {
		reply := c.Reserve(0)
		reply.Bytes = append(reply.Bytes, frame...)
		reserved <- reply
		return nil
	})
	conn, replies := server.dial(t), make([]*Reply, requests)
	for i := range replies {
		mustWrite(t, conn, framed([]byte{byte(i)}))
		replies[i] = receiveFrom(t, reserved)
	}
	var senders sync.WaitGroup
	defer senders.Wait()
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(requests) {
		senders.Go(replies[i].Send)
	}
	for i := range replies {
		if got := mustRead(t, conn); got[0] != byte(i) {
			t.Fatalf("reply %d came in place %d", got[0], i)
		}
	}
}

func TestSendfileAndCopyingDeliverTheSameBytes(t *testing.T) {
	content := randomBytes(3, 12<<20) // More than a socket takes at once.
	ranges := [][2]int{{5, 10}, {100, sendfileThreshold}, {0, len(content)}, {7, 1}, {1 << 20, copyChunkBytes + 1}}
	var want []byte
	for _, r := range ranges {
		want = append(append(want, "between"...), content[r[0]:r[0]+r[1]]...)
	}
	for _, zeroCopy := range []bool{true, false} {
		t.Run(fmt.Sprint("sendfile=", zeroCopy), func(t *testing.T) {
			file, opts := newTestFile(t, content), testOptions()
			opts.Sendfile = zeroCopy
			server := serve(t, NewServer(opts), func(c *Conn, _ []byte) error {
				reply := c.Reserve(0)
				for _, r := range ranges {
					reply.Bytes = append(reply.Bytes, "between"...)
					reply.AppendRange(file.pin(r[0], r[1]))
				}
				reply.Send()
				return nil
			})
			conn := server.dial(t)
			mustWrite(t, conn, framed(nil, nil, nil))
			for range 3 {
				if !bytes.Equal(mustRead(t, conn), want) {
					t.Fatal("the reply differs from the file")
				}
			}
			if sent := server.Stats().BytesBySendfile.Load(); (sent > 0) != (zeroCopy && canSendfile) {
				t.Errorf("%d bytes left by sendfile", sent)
			}
		})
	}
}

func TestAStalledReaderNeverGetsBytesWrittenAfterATruncation(t *testing.T) {
	const size = 32 << 20
	for _, zeroCopy := range []bool{true, false} {
		file, opts, queued := newTestFile(t, bytes.Repeat([]byte{1}, size)), testOptions(), make(chan struct{})
		opts.Sendfile = zeroCopy
		server := serve(t, NewServer(opts), func(c *Conn, _ []byte) error {
			reply := c.Reserve(0)
			reply.AppendRange(file.pin(0, size))
			reply.Send() // Returns, although the peer does not read.
			close(queued)
			return nil
		})
		conn := server.dial(t)
		mustWrite(t, conn, framed(nil))
		receiveFrom(t, queued)

		file.cut.Store(true)
		if err := file.Truncate(size - 1<<20); err != nil {
			t.Fatal(err)
		}
		if _, err := file.WriteAt(bytes.Repeat([]byte{2}, 1<<20), size-1<<20); err != nil {
			t.Fatal(err)
		}
		if got, err := readFrame(conn); err == nil || bytes.IndexByte(got, 2) >= 0 {
			t.Errorf("sendfile=%t: the reader got new bytes, or the whole frame (error %v)", zeroCopy, err)
		}
		if err := receiveFrom(t, server.ended); !errors.Is(err, errCut) {
			t.Errorf("sendfile=%t: ended with %v", zeroCopy, err)
		}
	}
}

func TestAPeerThatNeverReadsIsNoLongerReadAndThenDropped(t *testing.T) {
	opts := testOptions()
	opts.Stall = 200 * time.Millisecond
	var handled atomic.Int64
	server := serve(t, NewServer(opts), func(c *Conn, frame []byte) error {
		handled.Add(int64(len(frame)))
		return echo(c, frame)
	})
	conn, frame := server.dial(t), framed(make([]byte, 64<<10))
	var err error
	for sent := 0; err == nil && sent < 1<<30; sent += len(frame) {
		_, err = conn.Write(frame)
	}
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("writing ended with %v", err)
	}
	if err := receiveFrom(t, server.ended); !errors.Is(err, errStalled) {
		t.Errorf("ended with %v", err)
	}
	if n := handled.Load(); n > 128<<20 { // Far more than the sockets' own buffers.
		t.Errorf("%d bytes were read from a peer that took no reply", n)
	}
}

// BenchmarkSendRange shows from which size sendfile beats copying: a request,
// and a reply with a header and one range, over loopback.
func BenchmarkSendRange(b *testing.B) {
	for _, size := range []int{1 << 10, 4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10, 256 << 10, 1 << 20} {
		for _, path := range []string{"copy", "sendfile"} {
			b.Run(fmt.Sprintf("bytes=%d/path=%s", size, path), func(b *testing.B) {
				file, s := newTestFile(b, make([]byte, size)), NewServer(testOptions())
				if s.sendfile = path == "sendfile"; s.sendfile {
					s.copyBelow = 0
				} else {
					s.copyBelow = maxInlineBytes
				}
				conn := serve(b, s, func(c *Conn, _ []byte) error {
					reply := c.Reserve(0)
					reply.AppendRange(file.pin(0, size))
					reply.Send()
					return nil
				}).dial(b)
				request, reply := framed(nil), make([]byte, prefixBytes+size)
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for b.Loop() {
					mustWrite(b, conn, request)
					if _, err := io.ReadFull(conn, reply); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
