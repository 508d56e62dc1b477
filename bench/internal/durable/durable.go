// Package durable writes small files, and syncs them before it returns.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// Replace writes a file in one step, so that nobody finds half of it.
func Replace(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	if err := write(path+".part", os.O_CREATE|os.O_TRUNC, content); err != nil {
		return errors.Join(err, os.RemoveAll(path+".part"))
	}
	return os.Rename(path+".part", path)
}

// Append adds to a file that exists.
func Append(dir, name string, content []byte) error {
	return write(filepath.Join(dir, name), os.O_APPEND, content)
}

func write(path string, flags int, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Sync(), f.Close())
}
