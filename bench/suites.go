package bench

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/replica/config"
)

const defaultSuite = "acks"

//go:embed suites/*.yaml
var builtinFiles embed.FS

// Builtin describes a suite that is part of the binary.
type Builtin struct {
	Name, Question string
	Time           time.Duration // an estimate
}

// Builtins lists the built-in suites, by name.
func Builtins() ([]Builtin, error) {
	var all []Builtin
	for _, name := range builtinNames() {
		s, err := findSuite(name)
		if err != nil {
			return nil, err
		}
		plan, err := suite.NewPlan(s, suite.Layer{})
		if err != nil {
			return nil, err
		}
		all = append(all, Builtin{name, s.Question, plan.Preparation() + plan.Time()})
	}
	return all, nil
}

func builtinNames() []string {
	names, _ := fs.Glob(builtinFiles, "suites/*.yaml") // Only a malformed pattern fails.
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".yaml")
	}
	return names
}

// findSuite reads a built-in suite or else a file.
func findSuite(name string) (suite.Suite, error) {
	if text, err := builtinFiles.ReadFile("suites/" + name + ".yaml"); err == nil {
		s, err := suite.Read(bytes.NewReader(text), "suite "+name)
		s.Builtin = true
		return s, err
	}
	s, err := suite.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%q is neither a file nor a built-in suite; the nearest built-in is %s", name, config.Nearest(name, builtinNames()))
	}
	return s, err
}
