package chain

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/highwater-log/highwater/engine/record"
)

// follow keeps a copy of one partition for as long as its leader stays connected.
// The leader sends a line with the file's name, and then batches. Each is answered
// with the offset after it, in eight bytes.
func (n *Node) follow(conn net.Conn) (err error) {
	const batchPrefix = 12 // the base offset and the length
	in := bufio.NewReader(conn)
	line, err := in.ReadSlice('\n')
	if err != nil {
		return err
	}
	name := string(line[:len(line)-1])
	file, err := n.Dir.Create(name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close(), n.Dir.Remove(name)) }()
	var batch record.Batch
	var answer [8]byte
	for position := int64(0); ; position += int64(len(batch)) {
		if batch, err = readFrame(in, batch, batchPrefix); err != nil {
			return err
		}
		if err := batch.Verify(); err != nil {
			return err
		}
		if _, err := file.WriteAt(batch, position); err != nil {
			return err
		}
		binary.BigEndian.PutUint64(answer[:], uint64(batch.LastOffset()+1))
		if _, err := conn.Write(answer[:]); err != nil {
			return err
		}
	}
}

// readFrame reads into buf a prefix that ends in the length of the rest, and that rest.
func readFrame(in *bufio.Reader, buf []byte, prefix int) ([]byte, error) {
	head, err := in.Peek(prefix)
	if err != nil {
		return nil, err
	}
	size := prefix + int(binary.BigEndian.Uint32(head[prefix-4:]))
	if size > maxFrameBytes {
		return nil, fmt.Errorf("a frame of %d bytes is too long", size)
	}
	buf = slices.Grow(buf[:0], size)[:size]
	_, err = io.ReadFull(in, buf)
	return buf, err
}
