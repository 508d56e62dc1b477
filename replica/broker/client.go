package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/netio"
)

// Bounds on how long a request may ask the broker to wait.
const (
	maxRequestWait = 10 * time.Minute
	// controllerWait serves requests that carry no timeout of their own.
	controllerWait = 15 * time.Second
)

// client is one connection on the client listener.
type client struct {
	*broker
	conn *netio.Conn
	// header is that of the request being served.
	header header

	staged  stagedWrites
	session *fetchSession // A connection has one at most.
}

func (b *broker) serveClient(conn *netio.Conn) netio.Handler {
	return &client{broker: b, conn: conn}
}

// Handle serves requests in order. Only the replication waits of Produce
// requests overlap; any other request is a barrier.
func (c *client) Handle(frames [][]byte) error {
	defer c.staged.pace(c.conn.Context(), c.cfg.ReplicaPacingMax)
	defer c.staged.append()
	defer func() { c.header = header{} }() // It would keep the frames' buffer alive.
	for _, frame := range frames {
		h, body, err := parseHeader(frame)
		if err != nil {
			return err
		}
		if h.key != kmsg.Produce || !c.cfg.Pipelining {
			c.staged.append()
			if err := c.conn.Drain(); err != nil {
				return err
			}
		}
		if err := c.serve(h, body); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) serve(h header, body []byte) error {
	c.header = h
	api, known := apis[h.key]
	switch {
	case !known:
		return fmt.Errorf("%s requests (key %d) are not supported", h.key.Name(), h.key)
	case api.min <= h.version && h.version <= api.max:
		if c.timings != nil && h.key != kmsg.Produce { // That one is timed by stage.
			defer c.timings.observeRequest(h.key, time.Now())
		}
		return api.serve(c, h, body)
	case h.key == kmsg.ApiVersions:
		c.respond(h, unsupportedAPIVersions())
		return nil
	}
	return fmt.Errorf("%s v%d is not supported; versions %d to %d are", h.key.Name(), h.version, api.min, api.max)
}

// Close ends what the connection holds.
func (c *client) Close() { c.endSession() }

func (c *client) respond(h header, response kmsg.Response) {
	reply := c.conn.Reserve(0)
	// A client reads this one before it knows which headers the broker writes.
	tagged := h.flexible && h.key != kmsg.ApiVersions
	if encoded := response.AppendTo(encoder{tagged}.header(reply.Bytes, h.correlationID)); encoded != nil {
		reply.Bytes = encoded
	} else {
		c.conn.Close(fmt.Errorf("the reply to %s holds a string above the limit of %d bytes", h.key.Name(), maxStringBytes))
	}
	reply.Send()
}

// within bounds a request's work by its timeout and its connection.
func (c *client) within(timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(c.conn.Context(), timeout)
}

// waitOf turns a client's milliseconds into a bounded wait.
func waitOf(millis int32) time.Duration {
	return min(time.Duration(millis)*time.Millisecond, maxRequestWait)
}
