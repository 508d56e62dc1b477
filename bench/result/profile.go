package result

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/highwater-log/highwater/bench/internal/durable"
)

const generatorProfile = "generator.pprof"

// Profiles are the CPU profiles of one configuration, in pprof's format. They
// come from an extra trial that has no row.
type Profiles struct {
	Generator []byte
	Nodes     [][]byte // by node id; only highwater's nodes give one
}

func profileFolder(dir string, configuration int) string {
	return filepath.Join(dir, detailFolder, fmt.Sprintf("profile-%04d", configuration))
}

func nodeProfile(index int) string { return fmt.Sprintf("node-%d.pprof", index+1) }

// AddProfiles stores a configuration's profiles. The generator's goes last, and so vouches for the others.
func (w *Writer) AddProfiles(configuration int, p Profiles) error {
	dir := profileFolder(w.dir, configuration)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i, profile := range p.Nodes {
		if err := durable.Replace(dir, nodeProfile(i), profile); err != nil {
			return err
		}
	}
	return durable.Replace(dir, generatorProfile, p.Generator)
}

// ReadProfiles loads a configuration's profiles from the run in dir. They are empty if it has none.
func ReadProfiles(dir string, configuration int) (Profiles, error) {
	dir = profileFolder(dir, configuration)
	var p Profiles
	var err error
	p.Generator, err = os.ReadFile(filepath.Join(dir, generatorProfile))
	for err == nil {
		var profile []byte
		if profile, err = os.ReadFile(filepath.Join(dir, nodeProfile(len(p.Nodes)))); err == nil {
			p.Nodes = append(p.Nodes, profile)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	return Profiles{}, damaged(dir, err)
}
