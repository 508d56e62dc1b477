//go:build interop

package interop

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

// A conn speaks to one broker, with no retries and no opinions.
type conn struct {
	t   testing.TB
	tcp net.Conn
}

func dial(t testing.TB, address string) *conn {
	t.Helper()
	tcp, err := net.DialTimeout("tcp", address, patience)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = tcp.Close() })
	return &conn{t, tcp}
}

// send writes a request in the version that it carries. If the broker has hung up, receive says so.
func (c *conn) send(req kmsg.Request) {
	_, _ = c.tcp.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("interop")).AppendRequest(nil, req, 1))
}

// receive returns the reply to req, or nil if the broker hung up instead.
func (c *conn) receive(req kmsg.Request) kmsg.Response {
	c.t.Helper()
	var size uint32
	err := errors.Join(c.tcp.SetReadDeadline(time.Now().Add(patience)), binary.Read(c.tcp, binary.BigEndian, &size))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("%s did not answer %s", c.tcp.RemoteAddr(), renderRequest(req))
	} else if err != nil {
		return nil
	}
	frame := make([]byte, size)
	_, err = io.ReadFull(c.tcp, frame)
	testkit.Must(c.t, err)
	body := frame[4:]
	if req.IsFlexible() && req.Key() != kmsg.ApiVersions.Int16() {
		body = body[1:]
	}
	resp := req.ResponseKind()
	testkit.Must(c.t, resp.ReadFrom(body))
	return resp
}

// call returns the reply, which must come.
func call[R kmsg.Response](c *conn, req kmsg.Request) R {
	c.t.Helper()
	c.send(req)
	resp, ok := c.receive(req).(R)
	if !ok {
		c.t.Fatalf("%s hung up on %s", c.tcp.RemoteAddr(), renderRequest(req))
	}
	return resp
}
