package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

type fact struct{ Name, Value string }

func (s *summary) settingFacts() (facts []fact) {
	for _, name := range slices.Sorted(maps.Keys(s.Suite.Settings)) {
		facts = append(facts, fact{oneLine(name), oneLine(s.Suite.Settings[name])})
	}
	for _, part := range s.Suite.Parts {
		if len(part.Settings) > 0 {
			facts = append(facts, fact{"in part " + oneLine(part.Name), spellSettings(part.Settings)})
		}
	}
	return facts
}

func (s *summary) machineFacts() []fact {
	m, b := s.Machine, s.Binary
	revision := b.Revision
	if b.Modified {
		revision += ", with uncommitted changes"
	}
	facts := []fact{
		{"Started", s.Started.UTC().Format(time.DateTime) + " UTC"},
		{"Trials", fmt.Sprintf("%d, in an order shuffled within each repeat from seed %d", len(s.Trials), s.Seed)},
		{"CPU", fmt.Sprintf("%d cores of %s", m.Cores, cmp.Or(m.CPU, m.Arch))},
		{"Memory", humanize.IBytes(m.MemoryBytes)},
		{"System", m.OS + "/" + m.Arch + " " + m.Kernel},
		{"TCP congestion control", m.TCPCongestionControl},
		{"File system", m.FileSystem},
		{"highwater", b.Version + ", built with " + b.Go},
		{"Revision", revision},
		{"Binary's SHA-256", b.SHA256},
		{"Security", s.Security},
	}
	if k := s.Kafka; k != nil {
		facts = append(facts, fact{"Kafka", k.Version + ", on Java " + k.Java}, fact{"Java's options", k.JavaOptions})
	}
	for _, w := range s.WarmUps[:min(len(s.WarmUps), maxListed)] {
		if rounds := w.MBPerSecond; len(rounds) > 0 {
			facts = append(facts, fact{"Kafka's warm-up", fmt.Sprintf("%.0f s before trial %d, from %s to %s MB/s",
				w.Seconds, w.BeforeTrial, threeDigits(rounds[0]), threeDigits(rounds[len(rounds)-1]))})
		}
	}
	for i := range facts {
		facts[i].Value = oneLine(facts[i].Value)
	}
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}
