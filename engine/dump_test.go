package engine

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/highwater-log/highwater/engine/record"
)

// kafkaFolders returns a copy of two partitions taken from a running Kafka 4.4.0,
// so their last indexes end in zeros. Each was sent 60 records under all five
// codecs, some in transactions, which added three control records.
func kafkaFolders(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/kafka")))
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func TestKafkasFoldersOpenAndDumpUnchanged(t *testing.T) {
	dir := kafkaFolders(t)
	before := contents(t, dir)
	for name, want := range map[string]int{"plain-0": 63, "compacted-0": 46} {
		l, err := OpenReadOnly(filepath.Join(dir, name))
		check(t, err)
		check(t, l.Damage())
		wantEqual(t, "committed", l.HighWatermark(), 63)
		records := 0
		for _, b := range readAll(t, l) {
			records += int(b.Count())
		}
		wantEqual(t, "records", records, want)
		found, _, err := l.MaxTimestamp()
		check(t, err)
		wantEqual(t, "newest record", found.Offset >= 59, true)
		for _, err := range []error{l.Truncate(0), l.Reset(0), l.AdvanceStart(20), l.ApplyRetention(), l.Sync(), l.Maintain()} {
			wantError(t, err, ErrReadOnly)
		}
		check(t, l.Close())

		var out strings.Builder
		check(t, Dump(&out, filepath.Join(dir, name), true))
		wantEqual(t, "records printed", strings.Count(out.String(), "\n  record "), want)
		wantEqual(t, "control batches", strings.Count(out.String(), " control "), 3)
	}
	wantEqual(t, "unchanged", maps.Equal(contents(t, dir), before), true)
}

func TestReadOnlyLogEndsAtDamageAndLeavesItThere(t *testing.T) {
	dir := filepath.Join(kafkaFolders(t), "plain-0")
	path := filepath.Join(dir, segmentName(16, logSuffix))
	check(t, os.WriteFile(path, flip(250)([]byte(contents(t, dir)[path])), 0o644))
	before := contents(t, dir)
	l, err := OpenReadOnly(dir)
	check(t, err)
	wantError(t, l.Damage(), record.ErrCorrupt)
	wantEqual(t, "batches", len(readAll(t, l)), 5)
	check(t, l.Close())
	wantEqual(t, "unchanged", maps.Equal(contents(t, dir), before), true)
}

func TestFolderInUseCanBeRead(t *testing.T) {
	r := newDiskRig(t, smallConfig())
	r.fill(0, 12)
	check(t, r.Maintain())
	r.fill(0, 6)
	check(t, Dump(io.Discard, r.dir, false))
	l, err := OpenReadOnly(r.folder.dir)
	check(t, err)
	defer l.Close()
	wantEqual(t, "same batches", sameBatches(readAll(t, l), readAll(t, r.Log)), true)
}

func TestDumpEscapesRecords(t *testing.T) {
	r := newRig(t, smallConfig())
	r.put(0, record.Single(1, nil, []byte("a\n\x1b[2J\xff")))
	var out strings.Builder
	check(t, dump(r.fs, &out, r.folder.segmentPath(0, logSuffix), true))
	if want := `  record offset=0 timestamp=1 key=null value="a\n\x1b[2J\xff"`; !strings.Contains(out.String(), want) {
		t.Fatalf("no line %s in:\n%s", want, &out)
	}
}

func TestDumpNamesTheDamage(t *testing.T) {
	shorten := func(n int) func([]byte) []byte { return func(data []byte) []byte { return data[:len(data)-n] } }
	for _, test := range []struct {
		suffix    string
		change    func([]byte) []byte
		complaint string
	}{
		{logSuffix, flip(180), "5.log is damaged at byte 100"},
		{logSuffix, flip(116), "magic"},
		{logSuffix, flip(107), "do not belong"},
		{logSuffix, shorten(10), "partial batch"},
		{logSuffix, shorten(100), "had 500 bytes"},
		{indexSuffix, flip(7), "is at position 200"},
		{indexSuffix, flip(3), "no batch"},
		{indexSuffix, shorten(3), "ends inside an entry"},
		{timeIndexSuffix, flip(7), "has timestamp"},
		{summarySuffix, flip(20), "checksum"},
	} {
		r := newRig(t, smallConfig())
		r.fill(0, 12)
		check(t, r.store.Close(0))
		r.edit(5, test.suffix, test.change)
		var out strings.Builder
		if err := dump(r.fs, &out, testDir, false); !isDamage(err) || !strings.Contains(out.String(), test.complaint) {
			t.Errorf("error %v, and no %q in:\n%s", err, test.complaint, &out)
		}
		wantEqual(t, "went on to the next segment", strings.Contains(out.String(), "batch offsets=11-11"), true)
	}
}

func TestDumpRefusesWhatIsNoLog(t *testing.T) {
	wantMessage(t, Dump(io.Discard, t.TempDir(), false), "holds no segment")
	wantMessage(t, Dump(io.Discard, "dump.go", false), "is not a segment's file")
	wantError(t, Dump(io.Discard, "missing.log", false), fs.ErrNotExist)
}
