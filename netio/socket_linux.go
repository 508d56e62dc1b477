package netio

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	canSendfile = true
	// Where it does not, each processor family passes a position in its own way.
	wordHoldsPosition = bits.UintSize == 64
)

// Sockets and cached files never block, so these calls skip the scheduler's system call
// hooks, which would wake its monitor thread for nothing.

func receive(socket int, p []byte) (int, error) {
	return rawTransfer(unix.SYS_RECVFROM, socket, p, 0)
}

// send writes p. With more, the kernel holds it back to share a packet.
func send(socket int, p []byte, more bool) (int, error) {
	flags := unix.MSG_NOSIGNAL
	if more {
		flags |= unix.MSG_MORE
	}
	return rawTransfer(unix.SYS_SENDTO, socket, p, flags)
}

func rawTransfer(call uintptr, socket int, p []byte, flags int) (int, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), uintptr(flags), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func sendfile(socket, file int, position int64, count int, cached bool) (int, error) {
	if !cached || !wordHoldsPosition {
		n, err := unix.Sendfile(socket, file, &position, count)
		return max(n, 0), err
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDFILE, uintptr(socket), uintptr(file), uintptr(unsafe.Pointer(&position)), uintptr(count), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// readCached reports whether it has filled p.
func readCached(file int, p []byte, position int64) bool {
	if !wordHoldsPosition {
		return false
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(file), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), uintptr(position), 0, 0)
	return errno == 0 && int(n) == len(p)
}

// cork holds partial packets back while on; sendfile has no flag for that.
func cork(socket int, on bool) error {
	var value int32
	if on {
		value = 1
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(socket), unix.IPPROTO_TCP, unix.TCP_CORK, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0)
	if errno != 0 {
		return errno
	}
	return nil
}
