package chain

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sort"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/highwater-log/highwater/engine/record"
)

// partition is the leader's side of a log: one file, and a connection to each follower.
type partition struct {
	file      *os.File
	followers []*net.TCPConn

	appending sync.Mutex
	bounds    []bound // where each batch starts, and then where the last one ends

	hearing   sync.Mutex   // held to read the followers' answers
	committed atomic.Int64 // the offset below which every replica has everything
}

type bound struct{ offset, position int64 }

func openPartition(dir *os.Root, name string, followers []string) (*partition, error) {
	file, err := dir.Create(name)
	if err != nil {
		return nil, err
	}
	p := &partition{file: file, bounds: []bound{{}}}
	for _, address := range followers {
		conn, err := net.DialTimeout("tcp", address, peerTimeout)
		if err == nil {
			p.followers = append(p.followers, conn.(*net.TCPConn))
			_, err = fmt.Fprintln(conn, name)
		}
		if err != nil {
			return nil, errors.Join(err, p.remove())
		}
	}
	return p, nil
}

// remove deletes the log, and by hanging up has the followers delete theirs.
func (p *partition) remove() error {
	for _, conn := range p.followers {
		conn.Close()
	}
	return errors.Join(p.file.Close(), os.Remove(p.file.Name()))
}

// append writes a checked batch, gives it its offsets and sends it on.
func (p *partition) append(batch record.Batch) error {
	p.appending.Lock()
	defer p.appending.Unlock()
	end := p.bounds[len(p.bounds)-1]
	batch.Stamp(end.offset, 0)
	if _, err := p.file.WriteAt(batch, end.position); err != nil {
		return err
	}
	p.bounds = append(p.bounds, bound{batch.LastOffset() + 1, end.position + int64(len(batch))})
	for _, conn := range p.followers {
		if err := sendfile(conn, p.file, end.position, len(batch)); err != nil {
			return err
		}
	}
	return nil
}

func sendfile(conn *net.TCPConn, file *os.File, position int64, size int) error {
	socket, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = socket.Write(func(fd uintptr) (done bool) {
		for size > 0 && failure == nil {
			n, err := unix.Sendfile(int(fd), int(file.Fd()), new(position), size)
			position, size = position+int64(max(n, 0)), size-max(n, 0)
			switch {
			case errors.Is(err, unix.EAGAIN):
				return false
			case err == nil && n == 0:
				failure = io.ErrUnexpectedEOF
			case !errors.Is(err, unix.EINTR):
				failure = err
			}
		}
		return true
	})
	return cmp.Or(err, failure)
}

// awaitFollowers returns once every follower has the log up to end.
func (p *partition) awaitFollowers(end int64) (err error) {
	for err == nil && p.committed.Load() < end {
		err = p.hearOneBatch(end)
	}
	return err
}

func (p *partition) hearOneBatch(wanted int64) error {
	p.hearing.Lock()
	defer p.hearing.Unlock()
	if p.committed.Load() >= wanted { // Another connection heard of it meanwhile.
		return nil
	}
	var answer [8]byte
	for _, conn := range p.followers {
		if _, err := io.ReadFull(conn, answer[:]); err != nil {
			return fmt.Errorf("awaiting a follower: %w", err)
		}
		wanted = int64(binary.BigEndian.Uint64(answer[:]))
	}
	p.committed.Store(wanted)
	return nil
}

// written returns the bounds so far, which never change.
func (p *partition) written() []bound {
	p.appending.Lock()
	defer p.appending.Unlock()
	return p.bounds
}

// read returns committed batches from the one that holds offset: as many as fit in maxBytes, and at least one.
func (p *partition) read(offset int64, maxBytes int) ([]byte, error) {
	committed := p.committed.Load()
	if offset < 0 || offset >= committed {
		return nil, nil
	}
	bounds := p.written()
	first := sort.Search(len(bounds), func(i int) bool { return bounds[i].offset > offset }) - 1
	start, last := bounds[first].position, first+1
	for bounds[last].offset < committed && bounds[last+1].position-start <= int64(maxBytes) {
		last++
	}
	batches := make([]byte, bounds[last].position-start)
	_, err := p.file.ReadAt(batches, start)
	return batches, err
}
