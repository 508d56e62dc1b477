package load

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

const clientID = "highwater-bench"

// The raw client speaks the last versions without tagged fields, where every
// length has a fixed width. Kafka has served them since 2.3.
const (
	produceVersion = 7
	fetchVersion   = 11
	saslVersion    = 1
)

var (
	formatter    = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
	errMalformed = errors.New("malformed reply from the broker")
)

// conn is a connection of the raw client. One goroutine may write while another reads.
type conn struct {
	net.Conn
	in      *bufio.Reader
	out     []byte
	frame   []byte
	release func() bool
}

// dial connects as the trial's franz-go clients do. The connection closes when
// ctx ends, which is what bounds every read and write on it.
func (c *cluster) dial(ctx context.Context, address string) (*conn, error) {
	dial := c.client.OptValue(kgo.Dialer).(func(context.Context, string, string) (net.Conn, error))
	socket, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	opened := &conn{Conn: socket, in: bufio.NewReaderSize(socket, 16<<10)}
	opened.release = context.AfterFunc(ctx, func() { socket.Close() })
	if mechanisms := c.client.OptValue(kgo.SASL).([]sasl.Mechanism); len(mechanisms) > 0 {
		if err := opened.authenticate(ctx, mechanisms[0], address); err != nil {
			opened.close()
			return nil, fmt.Errorf("authenticating to %s: %w", address, err)
		}
	}
	return opened, nil
}

func (c *conn) close() {
	c.release()
	c.Close()
}

func (c *conn) authenticate(ctx context.Context, mechanism sasl.Mechanism, address string) error {
	handshake := kmsg.SASLHandshakeResponse{Version: saslVersion}
	if err := c.call(&kmsg.SASLHandshakeRequest{Version: saslVersion, Mechanism: mechanism.Name()}, &handshake); err != nil {
		return err
	}
	if err := kerr.ErrorForCode(handshake.ErrorCode); err != nil {
		return err
	}
	session, message, err := mechanism.Authenticate(ctx, address)
	for done := false; err == nil && (!done || len(message) > 0); {
		reply := kmsg.SASLAuthenticateResponse{Version: saslVersion}
		if err := c.call(&kmsg.SASLAuthenticateRequest{Version: saslVersion, SASLAuthBytes: message}, &reply); err != nil {
			return err
		}
		if err := kerr.ErrorForCode(reply.ErrorCode); err != nil || done {
			return err
		}
		done, message, err = session.Challenge(reply.SASLAuthBytes)
	}
	return err
}

// call makes one request. The response aliases the connection's buffer until the next read.
func (c *conn) call(request kmsg.Request, response kmsg.Response) error {
	c.out = formatter.AppendRequest(c.out[:0], request, 0)
	if _, err := c.Write(c.out); err != nil {
		return c.lost(err)
	}
	body, err := c.readReply()
	if err != nil {
		return err
	}
	if err := response.ReadFrom(body); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return nil
}

// readReply returns the next reply without its header. Replies come in the order of their requests.
func (c *conn) readReply() ([]byte, error) {
	const correlationID = 4
	prefix, err := c.in.Peek(4)
	if err != nil {
		return nil, c.lost(err)
	}
	size := int(binary.BigEndian.Uint32(prefix))
	if size < correlationID || size > maxResponseBytes {
		return nil, fmt.Errorf("%w: %d bytes long", errMalformed, size)
	}
	c.frame = slices.Grow(c.frame[:0], 4+size)[:4+size]
	if _, err := io.ReadFull(c.in, c.frame); err != nil {
		return nil, c.lost(err)
	}
	return c.frame[4+correlationID:], nil
}

func (c *conn) lost(err error) error {
	return fmt.Errorf("%w: %w", errConnection, err)
}
