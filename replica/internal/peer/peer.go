// Package peer is a node's second listener, which only other nodes use. Replication, Raft and the
// controller's requests share its port, and a connection says which it carries in a preamble:
//
//	"HWPR" | version (1 byte) | kind (1 byte) | the dialler's node id (4 bytes, big-endian)
package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"
)

// Kind says what a connection carries.
type Kind byte

// The kinds of connection.
const (
	Replication Kind = iota + 1
	Raft
	Control
)

const (
	magic           = "HWPR"
	protocolVersion = 1
	preambleSize    = len(magic) + 1 + 1 + 4
	preambleTimeout = 10 * time.Second
)

// Dial opens a connection of kind k to the node at address, on behalf of node self.
func Dial(ctx context.Context, address string, k Kind, self int32) (*net.TCPConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	preamble := binary.BigEndian.AppendUint32(append([]byte(magic), protocolVersion, byte(k)), uint32(self))
	// A new socket's buffer is empty, so this write cannot block.
	if _, err := conn.Write(preamble); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn.(*net.TCPConn), nil
}

// Refused reports whether err, from Dial, shows that the host is up and nothing listens there.
func Refused(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }

func readPreamble(r io.Reader) (Kind, error) {
	var preamble [preambleSize]byte
	if _, err := io.ReadFull(r, preamble[:]); err != nil {
		return 0, err
	}
	if string(preamble[:len(magic)]) != magic {
		return 0, errors.New("not a highwater node: clients belong on the client listener")
	}
	if version := preamble[len(magic)]; version != protocolVersion {
		return 0, fmt.Errorf("the node speaks peer protocol %d, and this one speaks %d", version, protocolVersion)
	}
	return Kind(preamble[len(magic)+1]), nil
}
