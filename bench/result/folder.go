package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const (
	manifestFile  = "run.json"
	trialsFile    = "trials.csv"
	detailFolder  = "trials"
	payloadFolder = "payloads"
)

// The ways in which a folder can be unfit. Each is wrapped with its cause.
var (
	ErrExists  = errors.New("a result is never overwritten")
	ErrMissing = errors.New("not a run's folder")
	ErrNewer   = errors.New("result of a newer format")
	ErrDamaged = errors.New("damaged result")
)

// PayloadDir returns the folder in which the run in dir keeps its payload files.
func PayloadDir(dir string) string { return filepath.Join(dir, payloadFolder) }

// Read loads the run in dir, finished or not.
func Read(dir string) (*Run, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	run := &Run{Manifest: m}
	path := filepath.Join(dir, trialsFile)
	if err := readCSV(os.DirFS(filepath.Dir(path)), trialsFile, run.addRow); err != nil {
		return nil, damaged(path, err)
	}
	if m.Ended != nil && m.Ended.Trials != len(run.Trials) {
		return nil, damaged(path, fmt.Errorf("it has %d trials, but the run ended with %d", len(run.Trials), m.Ended.Trials))
	}
	return run, nil
}

func readManifest(dir string) (Manifest, error) {
	path := filepath.Join(dir, manifestFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return Manifest{}, fmt.Errorf("%s is %w: %w", dir, ErrMissing, err)
	}
	// The version is read alone, because a newer format may have changed any other field.
	var version struct{ Format int }
	if err := json.Unmarshal(text, &version); err != nil {
		return Manifest{}, damaged(path, err)
	}
	if version.Format > Format {
		return Manifest{}, fmt.Errorf("%s: %w (%d); this highwater reads up to format %d, so upgrade it", path, ErrNewer, version.Format, Format)
	}
	if version.Format < 1 {
		return Manifest{}, damaged(path, errors.New("it states no format version"))
	}
	var m Manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return Manifest{}, damaged(path, err)
	}
	if err := m.check(); err != nil {
		return Manifest{}, damaged(path, err)
	}
	return m, nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s: %w: %w", path, ErrDamaged, cause)
}
