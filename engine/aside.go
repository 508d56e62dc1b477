package engine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/highwater-log/highwater/engine/vfs"
)

// asidePath returns an unused name for bytes that began at an offset.
func (f folder) asidePath(offset int64) (string, error) {
	for n := 1; ; n++ {
		path := f.segmentPath(offset, fmt.Sprintf(".%d%s", n, damagedSuffix))
		if _, err := f.fs.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return path, nil
		} else if err != nil {
			return "", err
		}
	}
}

func (f folder) setAsideSegment(base int64) error {
	from := f.segmentPath(base, logSuffix)
	if info, err := f.fs.Stat(from); err != nil || info.Size == 0 {
		return err
	}
	to, err := f.asidePath(base)
	if err != nil {
		return err
	}
	return f.fs.Rename(from, to)
}

// setAsideTail durably copies what follows the sound part of a segment.
func (f folder) setAsideTail(found *finding) error {
	path, err := f.asidePath(found.extent.Next)
	if err != nil {
		return err
	}
	copyTail := func(from, to vfs.File) error {
		start, size := found.extent.Size, found.file.Size
		if _, err := io.Copy(&fileWriter{file: to}, io.NewSectionReader(from, start, size-start)); err != nil {
			return err
		}
		return inOrder(to.Sync, f.sync)
	}
	return f.withFile(f.segmentPath(found.base, logSuffix), vfs.ReadOnly, func(from vfs.File) error {
		return f.withFile(path, vfs.Create, func(to vfs.File) error { return copyTail(from, to) })
	})
}

// A fileWriter fills a new file from its start.
type fileWriter struct {
	file vfs.File
	size int64
}

func (w *fileWriter) Write(p []byte) (int, error) {
	if err := w.file.WriteAt([][]byte{p}, w.size); err != nil {
		return 0, err
	}
	w.size += int64(len(p))
	return len(p), nil
}
