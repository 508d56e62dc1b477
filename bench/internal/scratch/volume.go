package scratch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
)

// Volume is a folder that can hold scratch folders, and the file system under it.
type Volume struct {
	Dir        string // absolute
	FileSystem string
	Free       uint64
}

// Defaults are the places for scratch folders, the preferred first. Many
// systems keep the first in memory, and few the second.
func Defaults() []string { return []string{os.TempDir(), "/var/tmp"} }

// Inspect describes an existing folder.
func Inspect(dir string) (Volume, error) {
	if info, err := os.Stat(dir); err != nil {
		return Volume{}, fmt.Errorf("no folder for log data: %w", err)
	} else if !info.IsDir() {
		return Volume{}, fmt.Errorf("no folder for log data: %s is a file", dir)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Volume{}, err
	}
	usage, err := disk.Usage(dir)
	if err != nil {
		return Volume{}, fmt.Errorf("free disk in %s: %w", dir, err)
	}
	v := Volume{Dir: dir, FileSystem: usage.Fstype, Free: usage.Free}
	// statfs does not tell ext4 from ext2, and the table of mounts does.
	mounts, _ := disk.Partitions(true)
	longest := 0
	for _, m := range mounts {
		if len(m.Mountpoint) >= longest && strings.HasPrefix(dir+"/", strings.TrimSuffix(m.Mountpoint, "/")+"/") {
			v.FileSystem, longest = m.Fstype, len(m.Mountpoint)
		}
	}
	return v, nil
}

// InMemory reports whether files here never reach a disk.
func (v Volume) InMemory() bool {
	return v.FileSystem == "tmpfs" || v.FileSystem == "ramfs" || v.FileSystem == "devtmpfs"
}
