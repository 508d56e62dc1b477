//go:build !linux

package netio

import (
	"errors"
	"syscall"
)

const canSendfile = false

func receive(socket int, p []byte) (int, error) {
	n, err := syscall.Read(socket, p)
	return max(n, 0), err
}

func send(socket int, p []byte, _ bool) (int, error) {
	n, err := syscall.Write(socket, p)
	return max(n, 0), err
}

func sendfile(int, int, int64, int, bool) (int, error) { return 0, errors.ErrUnsupported }

func readCached(int, []byte, int64) bool { return false }

func cork(int, bool) error { return nil }
