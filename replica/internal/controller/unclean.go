package controller

import (
	"log/slog"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

// logUncleanElections warns of each topic's new leaders that may lack committed records.
func logUncleanElections(log *slog.Logger, before, after *meta.Image) {
	for name, t := range after.Topics {
		old := before.Topics[name]
		if old == nil || old == t {
			continue
		}
		var unclean, recovered []int
		for i := range old.Partitions {
			switch p := &t.Partitions[i]; {
			case !p.Unclean || p.LeaderEpoch == old.Partitions[i].LeaderEpoch:
			case p.Recovered:
				recovered = append(recovered, i)
			default:
				unclean = append(unclean, i)
			}
		}
		if len(unclean) > 0 {
			log.Warn("unclean leader election: committed records may have been lost", "topic", name, "partitions", unclean)
		}
		if len(recovered) > 0 {
			log.Warn("unclean leader election: every eligible replica crashed, so the longest log leads; committed records may have been lost if none had synced them and all lost power",
				"topic", name, "partitions", recovered)
		}
	}
}
