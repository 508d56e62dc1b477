package vfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func onBoth(t *testing.T, test func(t *testing.T, fsys FS, dir string)) {
	t.Run("os", func(t *testing.T) { test(t, OS, t.TempDir()) })
	t.Run("mem", func(t *testing.T) { test(t, NewMem(), "/") })
}

func TestAnyNumberOfBuffersIsWrittenEndToEnd(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys FS, dir string) {
		buffers := make([][]byte, 3000)
		for i := range buffers {
			buffers[i] = bytes.Repeat([]byte{byte(i)}, i%5)
		}
		f := must(fsys.Open(dir+"/a", Create))
		defer f.Close()
		check(f.WriteAt(buffers, 2))
		want := append([]byte{0, 0}, slices.Concat(buffers...)...)
		got := make([]byte, len(want)+1)
		if n, err := f.ReadAt(got, 0); !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], want) {
			t.Fatalf("read %d of %d bytes, error %v", n, len(want), err)
		}
	})
}

func TestMappingGrowsWithItsFileAndOutlivesItsName(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys FS, dir string) {
		f := must(fsys.Open(dir+"/a", Create))
		mapping := must(f.Map(1 << 20))
		defer mapping.Close()
		check(f.WriteAt([][]byte{[]byte("old")}, 0))
		check(f.Close())
		check(WriteFile(fsys, dir+"/a", []byte("n")))
		if old, now := mapping.Bytes(3), must(ReadFile(fsys, dir+"/a")); string(old) != "old" || string(now) != "n" {
			t.Fatalf("mapped %q, read %q", old, now)
		}
	})
}

func TestFoldersAndLocksBehaveAlike(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys FS, dir string) {
		check(fsys.Mkdir(dir + "/d"))
		for _, name := range []string{"c", "a", "b"} {
			check(WriteFile(fsys, dir+"/d/"+name, nil))
		}
		check(fsys.Rename(dir+"/d/c", dir+"/d/b"))
		if names := must(fsys.List(dir + "/d")); !slices.Equal(names, []string{"a", "b"}) {
			t.Errorf("listed %v", names)
		}
		check(errors.Join(fsys.Remove(dir+"/d"), fsys.Remove(dir+"/d/a")))
		if _, err := fsys.Stat(dir + "/d"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a removed folder gave %v", err)
		}
		lock := must(fsys.Lock(dir + "/lock"))
		if _, err := fsys.Lock(dir + "/lock"); !errors.Is(err, ErrLocked) {
			t.Errorf("a second lock gave %v", err)
		}
		check(lock.Close())
		check(must(fsys.Lock(dir + "/lock")).Close())
	})
}

func describe(m *Mem) string {
	var files []string
	for _, name := range must(m.List("/")) {
		files = append(files, fmt.Sprintf("%s=%s", name, must(ReadFile(m, name))))
	}
	return strings.Join(files, " ")
}

func TestCrashKeepsWhatWasSyncedAndAnyPartOfTheRest(t *testing.T) {
	m := NewMem()
	f := must(m.Open("a", Create))
	check(errors.Join(f.WriteAt([][]byte{[]byte("x")}, 0), f.Sync(), m.SyncDir("/")))
	check(errors.Join(f.WriteAt([][]byte{[]byte("y")}, 1), m.Rename("a", "b")))
	killed := m.Kill()
	if got := describe(killed); got != "b=xy" {
		t.Fatalf("a kill left %q", got)
	}
	outcomes := map[string]bool{}
	for seed := range uint64(500) {
		outcome := describe(killed.Crash(seed))
		if again := describe(m.Crash(seed)); again != outcome {
			t.Fatalf("seed %d gave %q and %q", seed, outcome, again)
		}
		outcomes[outcome] = true
	}
	want := []string{"a=x", "a=x\x00", "a=xy", "b=x", "b=x\x00", "b=xy"}
	if got := slices.Sorted(maps.Keys(outcomes)); !slices.Equal(got, want) {
		t.Fatalf("outcomes %q, want %q", got, want)
	}
}

func TestFailedWriteStoresHalf(t *testing.T) {
	m := NewMem()
	m.SetFault(func(op Op, _ string) error {
		if op == OpWrite {
			return syscall.ENOSPC
		}
		return nil
	})
	if err := WriteFile(m, "a", []byte("wxyz")); !errors.Is(err, syscall.ENOSPC) || describe(m) != "a=wx" {
		t.Fatalf("left %q, error %v", describe(m), err)
	}
}
