package netio

import (
	"errors"
	"syscall"
)

// copyChunkBytes is the memory that the copying path holds for a connection.
const copyChunkBytes = 256 << 10

// transfer is a reply on its way into a socket.
type transfer struct {
	reply *Reply

	sent      int // Of reply.Bytes.
	next      int // The range being sent, or to be sent next.
	rangeSent int // Of that range, counting what waits in chunk.
	total     int // Everything that the socket has taken.
	corked    bool

	// chunk is the part of buf that the copying path has read and not yet sent.
	buf   *buffer
	chunk []byte
}

// writeTo sends until the reply is out or the socket is full, which is EAGAIN.
func (t *transfer) writeTo(socket int) error {
	r := t.reply
	if r.err != nil {
		return r.err
	}
	if !t.corked && len(r.ranges) > 0 && (len(r.ranges) > 1 || r.ranges[0].at < len(r.Bytes)) {
		t.corked = cork(socket, true) == nil
	}
	for t.sent < len(r.Bytes) || t.next < len(r.ranges) {
		n, err := t.step(socket)
		t.total += n
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
	if t.corked {
		return cork(socket, false)
	}
	return nil
}

// step makes one attempt to send what comes next.
func (t *transfer) step(socket int) (n int, err error) {
	r := t.reply
	if t.next == len(r.ranges) {
		n, err = send(socket, r.Bytes[t.sent:], false)
		t.sent += n
		return n, err
	}
	file := r.ranges[t.next]
	if t.sent < file.at {
		n, err = send(socket, r.Bytes[t.sent:file.at], true)
		t.sent += n
		return n, err
	}
	if fd, ok := file.Fd(); ok && r.conn.server.sendfile {
		n, err = t.sendRange(socket, fd, file)
	} else {
		n, err = t.copyRange(socket, file)
	}
	if t.rangeSent == file.Len() && len(t.chunk) == 0 {
		t.next, t.rangeSent = t.next+1, 0
	}
	return n, err
}

func (t *transfer) sendRange(socket, fd int, file FileRange) (int, error) {
	if file.Cut() {
		return 0, errCut
	}
	n, err := sendfile(socket, fd, file.Position()+int64(t.rangeSent), file.Len()-t.rangeSent, file.Recent())
	t.rangeSent += n
	t.reply.conn.server.stats.BytesBySendfile.Add(int64(n))
	if (n == 0 && err == nil) || file.Cut() {
		return n, errCut
	}
	return n, err
}

func (t *transfer) copyRange(socket int, file FileRange) (int, error) {
	if len(t.chunk) == 0 {
		if t.buf == nil {
			t.buf = getBuffer(copyChunkBytes)
		}
		t.chunk = t.buf.bytes[:min(copyChunkBytes, file.Len()-t.rangeSent)]
		if err := readRange(file, t.chunk, t.rangeSent); err != nil {
			return 0, err
		}
		t.rangeSent += len(t.chunk)
	}
	n, err := send(socket, t.chunk, false)
	t.chunk = t.chunk[n:]
	return n, err
}

// end frees what the transfer holds, however far it got.
func (t *transfer) end() {
	t.reply.conn.server.stats.BytesOut.Add(int64(t.total))
	if t.buf != nil {
		t.buf.release()
	}
	t.reply.release()
	*t = transfer{}
}
