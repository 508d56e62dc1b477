// Package scratch gives a run a folder for its brokers' logs that does not
// outlive it for long. The run holds a lock on the folder, which the kernel
// releases however the process ends; so a later run can tell an abandoned
// folder from one in use, and remove it.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	prefix = "highwater-run-"
	// marker is written under the lock, so a folder that has it and is unlocked is surely abandoned.
	marker = "highwater-scratch"
)

// Folder is a locked scratch folder.
type Folder struct {
	Path string
	lock *os.File
}

// New makes a folder in dir.
func New(dir string) (*Folder, error) {
	path, err := os.MkdirTemp(dir, prefix)
	if err != nil {
		return nil, err
	}
	f, err := lock(path, 0)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	const explanation = "Log data of a highwater run. If that was killed, the next run removes this folder.\n"
	if err := os.WriteFile(filepath.Join(path, marker), []byte(explanation), 0o600); err != nil {
		return nil, errors.Join(err, f.Remove())
	}
	return f, nil
}

func lock(path string, flags int) (*Folder, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|flags); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), f.Close())
	}
	return &Folder{path, f}, nil
}

// Abandoned locks and returns this user's folders in dir whose runs have died.
func Abandoned(dir string) []*Folder {
	entries, _ := os.ReadDir(dir) // What cannot be listed holds nothing of ours.
	var folders []*Folder
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !strings.HasPrefix(entry.Name(), prefix) || !isOurs(path) {
			continue
		}
		if f, err := lock(path, syscall.LOCK_NB); err == nil {
			folders = append(folders, f)
		}
	}
	return folders
}

func isOurs(path string) bool {
	info, err := os.Lstat(filepath.Join(path, marker))
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// Remove deletes the folder. The marker goes last, so that a removal which is
// cut short is finished by the next run.
func (f *Folder) Remove() error {
	defer f.lock.Close()
	entries, err := os.ReadDir(f.Path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if entry.Name() != marker {
			if err := os.RemoveAll(filepath.Join(f.Path, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(f.Path)
}
