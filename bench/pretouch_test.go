package bench

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPretouchKeepsWithinAContainersLimit(t *testing.T) {
	file := filepath.Join(t.TempDir(), "memory.max")
	if got := withinLimit(100, file); got != 100 {
		t.Errorf("without a file: got %d", got)
	}
	for limit, want := range map[string]uint64{"max\n": 100, "40\n": 40, "400\n": 100} {
		if err := os.WriteFile(file, []byte(limit), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := withinLimit(100, file); got != want {
			t.Errorf("limit %q: got %d, want %d", limit, got, want)
		}
	}
}
