package engine

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/highwater-log/highwater/engine/vfs"
)

// A folder is a directory, and the small rituals that make changes to it durable.
type folder struct {
	fs  vfs.FS
	dir string
}

func (f folder) path(name string) string { return f.dir + "/" + name }

func (f folder) segmentPath(base int64, suffix string) string {
	return f.path(segmentName(base, suffix))
}

func (f folder) sync() error { return f.fs.SyncDir(f.dir) }

// create makes the folder and any missing parents, durably.
func (f folder) create() error {
	if _, err := f.fs.Stat(f.dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := f.parent()
	if err := parent.create(); err != nil {
		return err
	}
	if err := f.fs.Mkdir(f.dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return parent.sync()
}

func (f folder) parent() folder { return folder{f.fs, filepath.Dir(filepath.Clean(f.dir))} }

// withFile opens a file for the length of one call.
func (f folder) withFile(path string, mode vfs.Mode, use func(vfs.File) error) error {
	file, err := f.fs.Open(path, mode)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}

// replace leaves a file wholly old or wholly new, whenever the power fails. It
// is surely new once the folder is synced.
func (f folder) replace(path string, data []byte) error {
	err := f.withFile(path+tempSuffix, vfs.Create, func(file vfs.File) error {
		if err := file.WriteAt([][]byte{data}, 0); err != nil {
			return err
		}
		return file.Sync()
	})
	if err != nil {
		return err
	}
	return f.fs.Rename(path+tempSuffix, path)
}

// removeSegment removes those of a segment's files that have these suffixes.
func (f folder) removeSegment(base int64, suffixes ...string) error {
	for _, suffix := range suffixes {
		if err := f.fs.Remove(f.segmentPath(base, suffix)); err != nil {
			return err
		}
	}
	return nil
}

// saveJSON replaces a small file durably.
func saveJSON[T any](f folder, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := f.replace(f.path(name), append(data, '\n')); err != nil {
		return err
	}
	return f.sync()
}

// loadJSON reads a small file. One that does not parse gives a [DamageError].
func loadJSON[T any](f folder, name string) (value T, found bool, err error) {
	data, err := vfs.ReadFile(f.fs, f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	}
	if err != nil {
		return value, false, err
	}
	var parsed T
	if err := json.Unmarshal(data, &parsed); err != nil {
		return value, false, &DamageError{File: f.path(name), Cause: err}
	}
	return parsed, true, nil
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*DamageError](err)
	return ok
}

// inOrder runs steps until one fails. Durability lies in such orders.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
