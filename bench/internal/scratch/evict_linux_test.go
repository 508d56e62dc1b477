package scratch

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAnEvictedFileIsReadFromTheDisk(t *testing.T) {
	dir := t.TempDir()
	if volume, err := Inspect(dir); err != nil || volume.InMemory() || volume.FileSystem == "zfs" {
		t.Skip("the temporary folder has no page cache in front of a disk")
	}
	path, content := filepath.Join(dir, "log"), bytes.Repeat([]byte("record"), 1<<18)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Evict(path); err != nil {
		t.Fatal(err)
	}
	var before, after unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &before)
	got, err := os.ReadFile(path)
	_ = unix.Getrusage(unix.RUSAGE_SELF, &after)
	if fromDisk := int(after.Inblock-before.Inblock) * 512; !bytes.Equal(got, content) || fromDisk < len(content) {
		t.Errorf("read %d bytes, %d of them from the disk: %v", len(got), fromDisk, err)
	}
}
