package bench

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/highwater-log/highwater/bench/result"
)

// describeMachine leaves empty what the system will not tell: that is no reason not to measure.
func describeMachine() result.Machine {
	m := result.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.GOMAXPROCS(0)}
	m.Kernel, _ = host.KernelVersion()
	if processors, _ := cpu.Info(); len(processors) > 0 {
		m.CPU = processors[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		m.MemoryBytes = memory.Total
	}
	return m
}

func describeBinary(path string) (result.Binary, error) {
	f, err := os.Open(path)
	if err != nil {
		return result.Binary{}, err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return result.Binary{}, err
	}
	info, err := buildinfo.Read(f)
	if err != nil {
		return result.Binary{}, fmt.Errorf("%s: %w", path, err)
	}
	b := result.Binary{Version: info.Main.Version, Go: info.GoVersion, SHA256: fmt.Sprintf("%x", hash.Sum(nil))}
	for _, s := range info.Settings {
		switch s.Key {
		case "vcs.revision":
			b.Revision = s.Value
		case "vcs.modified":
			b.Modified = s.Value == "true"
		}
	}
	return b, nil
}
