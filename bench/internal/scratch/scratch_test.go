package scratch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyFoldersOfDeadRunsAreAbandoned(t *testing.T) {
	dir := t.TempDir()
	live, err := New(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer live.Remove() //nolint:errcheck // The test's folder goes anyway.
	dead, err := New(dir)
	if err != nil {
		t.Fatal(err)
	}
	dead.lock.Close() // as the kernel does for a process that dies
	if err := os.Mkdir(filepath.Join(dir, prefix+"notes"), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(dead.Path, filepath.Join(dir, prefix+"0link")); err != nil {
		t.Fatal(err)
	}

	found := Abandoned(dir)
	if len(found) != 1 || found[0].Path != dead.Path {
		t.Fatalf("found %v, want only %s", found, dead.Path)
	}
	if err := found[0].Remove(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(dir); len(left) != 3 {
		t.Errorf("left %v, want all but the dead run's folder", left)
	}
}
