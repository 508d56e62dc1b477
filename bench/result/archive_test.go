package result

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/highwater-log/highwater/bench/internal/durable"
)

func TestDetailIsReadFromAnArchive(t *testing.T) {
	dir, _ := write(t, Detail{Timeline: []Sample{{At: 1, Elapsed: 1, Sent: 7}}, Events: Events{Faults: []Fault{{What: "heal"}}}})
	want, err := ReadDetail(dir, 2)
	must(t, err)
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	must(t, errors.Join(w.AddFS(os.DirFS(dir)), w.Close(), os.RemoveAll(filepath.Join(dir, detailFolder))))
	must(t, durable.Replace(dir, detailArchive, packed.Bytes()))

	got, err := ReadDetail(dir, 2)
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if _, err := ReadDetail(dir, 3); !errors.Is(err, ErrDamaged) {
		t.Errorf("a trial that the archive lacks: %v", err)
	}
	must(t, durable.Replace(dir, detailArchive, packed.Bytes()[:packed.Len()/2]))
	if _, err := ReadDetail(dir, 2); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), detailArchive) {
		t.Errorf("half an archive: %v", err)
	}
}
