package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// A program is the software that the nodes run. All that depends on it being
// highwater is here and in layout.entries; the rest of the package needs only
// processes that speak Kafka's protocol.
type program struct {
	binary string // empty is this process's own
}

func (p program) command(n Node) (*exec.Cmd, error) {
	binary := p.binary
	if binary == "" {
		var err error
		if binary, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	return exec.Command(binary, "broker", n.propertiesFile()), nil
}

// runs reports whether a process with these arguments, in this working
// directory, is the node. It may have been restarted by hand.
func (program) runs(n Node, args []string, workDir string) bool {
	if len(args) < 3 || args[1] != "broker" {
		return false
	}
	return slices.ContainsFunc(args[2:], func(path string) bool {
		if !filepath.IsAbs(path) {
			path = filepath.Join(workDir, path)
		}
		return filepath.Base(path) == filepath.Base(n.propertiesFile()) && sameFile(filepath.Dir(path), n.Dir)
	})
}

// haltSignal asks a node to close its logs without handing over its partitions.
// When all nodes stop there is nobody to take them, and soon no quorum to ask.
func (program) haltSignal() syscall.Signal { return syscall.SIGUSR1 }
