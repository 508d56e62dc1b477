package bench

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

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
	congestion, _ := os.ReadFile("/proc/sys/net/ipv4/tcp_congestion_control")
	m.TCPCongestionControl = strings.TrimSpace(string(congestion))
	return m
}

// watchSteal returns how to learn the share of the processors' time from now on
// that a hypervisor gave to others: nil unless the system counts it.
func watchSteal() (share func() *float64) {
	before, errBefore := cpu.Times(false)
	return func() *float64 {
		after, err := cpu.Times(false)
		if runtime.GOOS != "linux" || errBefore != nil || err != nil || len(before) == 0 || len(after) == 0 {
			return nil
		}
		return stolenShare(before[0], after[0])
	}
}

func stolenShare(before, after cpu.TimesStat) *float64 {
	total := func(t cpu.TimesStat) float64 {
		return t.User + t.Nice + t.System + t.Idle + t.Iowait + t.Irq + t.Softirq + t.Steal
	}
	if passed := total(after) - total(before); passed > 0 {
		return new((after.Steal - before.Steal) / passed)
	}
	return nil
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
