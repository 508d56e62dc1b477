package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/highwater-log/highwater/bench/internal/durable"
	"github.com/highwater-log/highwater/bench/internal/sheet"
)

// Writer adds trials to a run's folder. Whenever the process dies, the folder
// can be read and holds every trial that Add returned for.
type Writer struct {
	dir  string
	run  Run
	lock *os.File // held until End
}

// CheckVacant returns ErrExists unless dir is absent or an empty folder.
func CheckVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("cannot write a result there: %w", err)
	case len(entries) > 0:
		return fmt.Errorf("%s already exists and is not empty, and %w", dir, ErrExists)
	}
	return nil
}

// Create starts a result in dir, which must be vacant.
func Create(dir string, m Manifest) (*Writer, error) {
	if err := CheckVacant(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	// Of two runs that found the folder vacant, only one can make this.
	if err := os.Mkdir(filepath.Join(dir, detailFolder), 0o777); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("another run is writing to %s, and %w", dir, ErrExists)
	} else if err != nil {
		return nil, err
	}
	m.Format = Format
	w, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	w.run.Manifest = m
	return w, w.writeAll()
}

// Resume opens the result in dir, to add the trials that it lacks.
func Resume(dir string, at time.Time, differences []string) (*Writer, error) {
	w, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	run, err := Read(dir)
	if err != nil {
		return nil, errors.Join(err, w.lock.Close())
	}
	w.run = *run
	w.run.Ended = nil
	w.run.Resumed = append(w.run.Resumed, Resumption{At: at, Trials: len(run.Trials), Differences: differences})
	return w, w.writeAll() // The rows may gain columns that an older version lacked.
}

// CheckIdle returns ErrExists if a run is writing to dir.
func CheckIdle(dir string) error {
	w, err := lockFolder(dir)
	if err != nil {
		return err
	}
	return w.lock.Close()
}

func lockFolder(dir string) (*Writer, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// A file system without locks is no reason to refuse a result.
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		lock.Close()
		return nil, fmt.Errorf("another run is writing to %s, and %w", dir, ErrExists)
	}
	return &Writer{dir: dir, lock: lock}, nil
}

func (w *Writer) writeAll() error {
	rows := [][]string{w.run.trialsHeader()}
	for _, t := range w.run.Trials {
		rows = append(rows, w.run.trialRow(t))
	}
	if err := durable.Replace(w.dir, trialsFile, sheet.Encode(rows...)); err != nil {
		return err
	}
	return w.writeManifest()
}

// Finished counts the trials in the folder.
func (w *Writer) Finished() int { return len(w.run.Trials) }

// AddWarmUp records a warm-up that has just ended.
func (w *Writer) AddWarmUp(warmUp WarmUp) error {
	warmUp.BeforeTrial = w.Finished() + 1
	w.run.WarmUps = append(w.run.WarmUps, warmUp)
	return w.writeManifest()
}

// SetReadBack records the settings in effect for a configuration, numbered from 1.
func (w *Writer) SetReadBack(configuration int, settings ReadBack) error {
	w.run.Configurations[configuration-1].ReadBack = &settings
	return w.writeManifest()
}

// AddPayload keeps a copy of a file that values were cut from, so that the folder is enough to repeat the run.
func (w *Writer) AddPayload(name string, content []byte) error {
	dir := PayloadDir(w.dir)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return durable.Replace(dir, name, content)
}

// Add stores the next trial of the plan. The row goes last, so that every row has its detail.
func (w *Writer) Add(t Trial, d Detail) error {
	if err := w.run.checkNext(t); err != nil {
		return err
	}
	if err := d.write(filepath.Join(w.dir, detailFolder), t.Number); err != nil {
		return err
	}
	if err := durable.Append(w.dir, trialsFile, sheet.Encode(w.run.trialRow(t))); err != nil {
		return err
	}
	w.run.Trials = append(w.run.Trials, t)
	return nil
}

// End records that no more trials follow.
func (w *Writer) End(at time.Time) error {
	w.run.Ended = &Ending{At: at, Trials: len(w.run.Trials)}
	return errors.Join(w.writeManifest(), w.lock.Close())
}

func (w *Writer) writeManifest() error {
	text, err := json.MarshalIndent(w.run.Manifest, "", "  ")
	if err != nil {
		return err
	}
	return durable.Replace(w.dir, manifestFile, append(text, '\n'))
}

// Extend plans one more trial of a search. If its configuration is the next
// number, added describes it.
func (w *Writer) Extend(slot Slot, added Configuration) error {
	if slot.Configuration > len(w.run.Configurations) {
		w.run.Configurations = append(slices.Clip(w.run.Configurations), added)
		rates, rate := &w.run.Suite.Sweep[len(added.Values)-1].Values, added.Values[len(added.Values)-1]
		if !slices.Contains(*rates, rate) {
			*rates = append(*rates, rate)
		}
	}
	w.run.Order = append(slices.Clip(w.run.Order), slot)
	return w.writeManifest()
}

// SetSearch records what the search knows so far.
func (w *Writer) SetSearch(s Search) error {
	w.run.Search = &s
	return w.writeManifest()
}

// Manifest returns run.json as it stands.
func (w *Writer) Manifest() Manifest { return w.run.Manifest }
