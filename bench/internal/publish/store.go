package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/highwater-log/highwater/bench/internal/durable"
	"github.com/highwater-log/highwater/bench/result"
)

const resultsFolder = "results"

// repository is the path of the project's top folder.
type repository string

func (repo repository) path(names ...string) string {
	return filepath.Join(append([]string{string(repo)}, names...)...)
}

// publish stores a run and writes the pages.
func (repo repository) publish(dir string) error {
	if err := repo.store(dir); err != nil {
		return err
	}
	return repo.writePages()
}

// store makes the run in dir the current one of its suite.
func (repo repository) store(dir string) error {
	run, err := result.Read(dir)
	if err != nil {
		return err
	}
	suites, err := suiteNames()
	switch name := run.Suite.Name; {
	case err != nil:
		return err
	case !slices.Contains(suites, name):
		return fmt.Errorf("%s is a run of %q, which is not a built-in suite", dir, name)
	case len(run.Trials) < len(run.Order):
		return fmt.Errorf(`%s has %d of its %d trials; "highwater rerun --resume" adds the rest`, dir, len(run.Trials), len(run.Order))
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	staged := repo.path(resultsFolder, ".new")
	defer os.RemoveAll(staged)
	if err := pack(dir, staged); err != nil {
		return err
	}
	if err := checkAnonymous(os.DirFS(staged), host); err != nil {
		return fmt.Errorf("%s cannot be published: %w", dir, err)
	}
	return repo.swapIn(staged, run.Suite.Name)
}

// swapIn deletes the previous run only once the new one is in its place.
func (repo repository) swapIn(staged, name string) error {
	current, previous := repo.path(resultsFolder, name), repo.path(resultsFolder, ".previous-"+name)
	if err := os.RemoveAll(previous); err != nil {
		return err
	}
	if err := os.Rename(current, previous); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(staged, current); err != nil {
		return errors.Join(err, os.Rename(previous, current))
	}
	return os.RemoveAll(previous)
}

// pack copies all that was measured and nothing that "highwater report" can rebuild.
func pack(from, to string) error {
	if err := errors.Join(os.RemoveAll(to), os.MkdirAll(to, 0o777)); err != nil {
		return err
	}
	for _, name := range []string{"run.json", "trials.csv"} {
		content, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		if err := durable.Replace(to, name, content); err != nil {
			return err
		}
	}
	if _, err := os.Stat(result.PayloadDir(from)); err == nil {
		if err := os.CopyFS(result.PayloadDir(to), os.DirFS(result.PayloadDir(from))); err != nil {
			return err
		}
	}
	archive, err := zipFolder(os.DirFS(from), "trials")
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return durable.Replace(to, "trials.zip", archive)
}

// zipFolder records no times or owners, so the same files give the same archive.
func zipFolder(files fs.FS, folder string) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	err := eachFile(files, folder, func(name string, content []byte) error {
		w, err := archive.Create(name)
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	})
	err = errors.Join(err, archive.Close())
	return out.Bytes(), err
}

func eachFile(files fs.FS, folder string, visit func(name string, content []byte) error) error {
	return fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return visit(name, content)
	})
}
