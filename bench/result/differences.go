package result

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"
)

type fact struct{ name, value string }

func (m *Manifest) circumstances() []fact {
	kafka := cmp.Or(m.Kafka, &Kafka{})
	return []fact{
		{"version", m.Binary.Version},
		{"revision", fmt.Sprintf("%.12s", m.Binary.Revision)},
		{"binary's SHA-256", fmt.Sprintf("%.12s", m.Binary.SHA256)},
		{"Go", m.Binary.Go},
		{"Kafka", kafka.Version},
		{"Java", kafka.Java},
		{"Java's options", kafka.JavaOptions},
		{"system", m.Machine.OS + "/" + m.Machine.Arch},
		{"kernel", m.Machine.Kernel},
		{"CPU", m.Machine.CPU},
		{"cores", fmt.Sprint(m.Machine.Cores)},
		{"memory", humanize.IBytes(m.Machine.MemoryBytes)},
		{"TCP congestion control", m.Machine.TCPCongestionControl},
		{"file system", m.Machine.FileSystem},
		{"security", m.Security},
	}
}

// Differences says how another run's programs and machine differ from this
// one's, in lines such as "cores: was 2, is 4".
func (m *Manifest) Differences(other *Manifest) []string {
	var lines []string
	now := other.circumstances()
	for i, was := range m.circumstances() {
		if was != now[i] {
			lines = append(lines, fmt.Sprintf("%s: was %s, is %s", was.name, cmp.Or(was.value, "none"), cmp.Or(now[i].value, "none")))
		}
	}
	return lines
}
