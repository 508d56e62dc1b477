package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/magiconair/properties"

	"github.com/highwater-log/highwater/replica/config"
)

// A program is the software that the nodes run. The rest of the package needs
// only processes that speak Kafka's protocol.
type program interface {
	// accept checks the settings above a node's own, and returns those to record.
	accept(own, settings []config.Entry) (values map[string]string, warnings []string, err error)
	encoding() properties.Encoding
	// prepare readies a node for a launch, once its server.properties is written.
	prepare(ctx context.Context, n Node) error
	command(n Node) (*exec.Cmd, error)
	// configFiles returns the arguments of a command line that may name a
	// server.properties, or none if it does not run this program.
	configFiles(args []string) []string
	// quorum asks those of the nodes that have a PID.
	quorum(ctx context.Context, nodes []Node) (Quorum, error)
	// halt stops the processes of a whole cluster.
	halt(ctx context.Context, processes []*process) error
}

// runs reports whether a process with these arguments, in this working
// directory, is the node. It may have been restarted by hand.
func runs(prog program, n Node, args []string, workDir string) bool {
	return slices.ContainsFunc(prog.configFiles(args), func(path string) bool {
		if !filepath.IsAbs(path) {
			path = filepath.Join(workDir, path)
		}
		return filepath.Base(path) == filepath.Base(n.propertiesFile()) && sameFile(filepath.Dir(path), n.Dir)
	})
}

type highwater struct {
	binary string // empty is this process's own
}

// haltSignal asks a node to close its logs without handing over its partitions.
// When all nodes stop there is nobody to take them, and soon no quorum to ask.
const haltSignal = syscall.SIGUSR1

func (highwater) accept(own, settings []config.Entry) (map[string]string, []string, error) {
	first, warnings, err := config.NewBroker(slices.Concat(own, settings))
	if err != nil {
		return nil, nil, err
	}
	values := make(map[string]string)
	for _, e := range settings {
		s, ok := config.LookupBroker(e.Name)
		if !ok {
			continue // Kafka's alone, and warned of
		}
		if values[e.Name], err = s.Normalize(e.Value); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", e.Name, err)
		}
		if e.Name == metricsSetting {
			values[e.Name] = first.MetricsListen
		}
	}
	return values, warnings, nil
}

func (highwater) encoding() properties.Encoding { return properties.UTF8 }

func (highwater) prepare(_ context.Context, n Node) error {
	entries, err := config.ReadFile(n.propertiesFile())
	if err == nil {
		_, _, err = config.NewBroker(entries)
	}
	if err != nil {
		return &SpecError{err}
	}
	return nil
}

func (h highwater) command(n Node) (*exec.Cmd, error) { return h.subcommand("broker", n) }

func (h highwater) subcommand(name string, n Node) (*exec.Cmd, error) {
	binary := h.binary
	if binary == "" {
		var err error
		if binary, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	return exec.Command(binary, name, n.propertiesFile()), nil
}

func (highwater) configFiles(args []string) []string { return argumentsOf("broker", args) }

func argumentsOf(subcommand string, args []string) []string {
	if len(args) < 3 || args[1] != subcommand {
		return nil
	}
	return args[2:]
}

func (highwater) halt(ctx context.Context, processes []*process) error {
	// A node that was launched a moment ago ignores the signal, so repeat it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for pause(ctx) == nil {
			for _, p := range processes {
				_ = p.signal(haltSignal) // stop reports the same error
			}
		}
	}()
	return stop(ctx, haltSignal, processes...)
}
