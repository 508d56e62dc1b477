package vfs

import "golang.org/x/sys/unix"

func (f *osFile) writeSome(first []byte, _ [][]byte, position int64) (int, error) {
	return unix.Pwrite(f.fd, first, position)
}

// syncData asks for a full sync because fsync leaves data in the drive's cache.
func syncData(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
	return err
}

func (f *osFile) StartSync(_, _ int64) {}

const errNoAttribute = unix.ENOATTR
