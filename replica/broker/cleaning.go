package broker

import (
	"github.com/highwater-log/highwater/cleaner"
	"github.com/highwater-log/highwater/replica/config"
)

func cleanerConfig(c config.Cleaner) cleaner.Config {
	if !c.Enable {
		c.Threads = 0
	}
	return cleaner.Config{
		Threads: c.Threads, DedupeBufferBytes: c.DedupeBufferBytes, EntryBytes: c.EntryBytes,
		LoadFactor: c.LoadFactor, MaxBytesPerSecond: c.MaxBytesPerSecond, Backoff: c.Backoff,
	}
}

// reconfigureCleaner lets a change of policy or settings take effect at once.
func (b *broker) reconfigureCleaner() {
	b.cleaner.Reconfigure(cleanerConfig(b.replicas.View().Config.Cleaner))
	b.cleaner.Nudge()
}

// compactedLogs offers leaders and followers alike: each replica cleans itself.
func (b *broker) compactedLogs() (candidates []cleaner.Candidate) {
	for _, p := range b.replicas.View().Hosted() {
		if t := p.Settings(); t.Compact {
			candidates = append(candidates, cleaner.Candidate{
				Log: p.Log(), TombstoneFloor: p.TombstoneFloor(),
				Policy: cleaner.Policy{
					MinDirtyRatio: t.MinDirtyRatio, MinLag: t.MinCompactionLag, MaxLag: t.MaxCompactionLag, DeleteRetention: t.DeleteRetention,
				},
			})
		}
	}
	return candidates
}
