package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// OS is the operating system's file system.
var OS FS = osFS{}

// OutOfDescriptors reports whether err means that no more files can be opened.
// Nothing is wrong with the disk then, and the operation may be tried again.
func OutOfDescriptors(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if OutOfDescriptors(err) {
		err = fmt.Errorf("%w (out of file descriptors: raise the limit with ulimit -n)", err)
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// uninterrupted repeats a system call that a signal cut short.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

type osFS struct{}

// openFile avoids os.File, which spends system calls on the network poller and
// takes a lock around every read and write.
func openFile(name string, flags int) (*osFile, error) {
	f := &osFile{name: name}
	err := uninterrupted(func() (err error) {
		f.fd, err = unix.Open(name, flags|unix.O_CLOEXEC, 0o644)
		return err
	})
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return f, nil
}

func (osFS) Open(name string, mode Mode) (File, error) {
	flags := [...]int{
		ReadOnly:  unix.O_RDONLY,
		ReadWrite: unix.O_RDWR,
		Create:    unix.O_RDWR | unix.O_CREAT | unix.O_EXCL,
	}[mode]
	f, err := openFile(name, flags)
	if errors.Is(err, fs.ErrExist) {
		if err = os.Remove(name); err == nil {
			f, err = openFile(name, flags)
		}
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (osFS) Stat(name string) (Info, error) {
	info, err := os.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return Info{Size: info.Size(), IsDir: info.IsDir(), Modified: info.ModTime().UnixNano()}, nil
}

func (osFS) List(dir string) ([]string, error) {
	opened, err := openFile(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(opened.fd), dir)
	defer f.Close()
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

func (osFS) Mkdir(dir string) error   { return os.Mkdir(dir, 0o755) }
func (osFS) Remove(name string) error { return os.RemoveAll(name) }

func (osFS) Rename(from, to string) error {
	return pathError("rename", from, uninterrupted(func() error { return unix.Rename(from, to) }))
}

func (osFS) SyncDir(dir string) error {
	f, err := openFile(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer f.Close()
	return pathError("sync", dir, uninterrupted(func() error { return unix.Fsync(f.fd) }))
}

func (osFS) Lock(name string) (io.Closer, error) {
	f, err := openFile(name, unix.O_RDWR|unix.O_CREAT)
	if err != nil {
		return nil, err
	}
	err = uninterrupted(func() error { return unix.Flock(f.fd, unix.LOCK_EX|unix.LOCK_NB) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrLocked
	}
	if err != nil {
		return nil, errors.Join(pathError("lock", name, err), f.Close())
	}
	return f, nil
}

type osFile struct {
	fd      int
	name    string
	vectors []unix.Iovec // reused, so that a write allocates nothing
}

func (f *osFile) ReadAt(p []byte, position int64) (int, error) {
	total := 0
	for total < len(p) {
		n, err := unix.Pread(f.fd, p[total:], position+int64(total))
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return total, pathError("read", f.name, err)
		case n == 0:
			return total, io.EOF
		default:
			total += n
		}
	}
	return total, nil
}

func (f *osFile) WriteAt(buffers [][]byte, position int64) error {
	written := 0 // bytes of buffers, counted from the first
	for {
		for len(buffers) > 0 && written >= len(buffers[0]) {
			written -= len(buffers[0])
			buffers = buffers[1:]
		}
		if len(buffers) == 0 {
			return nil
		}
		n, err := f.writeSome(buffers[0][written:], buffers[1:], position)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return pathError("write", f.name, err)
		case n == 0:
			return pathError("write", f.name, io.ErrShortWrite)
		default:
			written += n
			position += int64(n)
		}
	}
}

func (f *osFile) Size() (int64, error) {
	var stat unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstat(f.fd, &stat) })
	return stat.Size, pathError("stat", f.name, err)
}

func (f *osFile) Truncate(size int64) error {
	return pathError("truncate", f.name, uninterrupted(func() error { return unix.Ftruncate(f.fd, size) }))
}

func (f *osFile) Sync() error {
	return pathError("sync", f.name, uninterrupted(func() error { return syncData(f.fd) }))
}

func (f *osFile) Map(length int) (Mapping, error) {
	data, err := unix.Mmap(f.fd, 0, length, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, pathError("map", f.name, err)
	}
	return osMapping(data), nil
}

func (f *osFile) Fd() (int, bool) { return f.fd, true }

func (f *osFile) Close() error {
	fd := f.fd
	f.fd = -1 // A second Close must not close a stranger's descriptor.
	return pathError("close", f.name, unix.Close(fd))
}

type osMapping []byte

func (m osMapping) Bytes(n int) []byte { return m[:n] }
func (m osMapping) Close() error       { return unix.Munmap(m) }
