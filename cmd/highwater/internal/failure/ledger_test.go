package failure

import (
	"slices"
	"testing"

	"github.com/highwater-log/highwater/cmd/highwater/internal/testkit"
)

func TestTheLedgerCatchesEveryBrokenPromise(t *testing.T) {
	sound := []entry{{offset: 0}, {offset: 1, producer: 1}, {offset: 2, sequence: 1}}
	l := ledger{sent: [streamProducers]int{2, 1}, acked: [streamProducers][]int64{{0, 2}, {1}}, seen: sound}
	testkit.Must(t, l.check(sound))
	for name, log := range map[string][]entry{
		"lost at the end":    sound[:2],
		"lost in the middle": {sound[0], sound[2]},
		"duplicated":         append(slices.Clone(sound), entry{offset: 3, sequence: 1}),
		"reordered":          {{offset: 0, sequence: 1}, sound[1], {offset: 2}},
		"moved":              {{offset: 0, producer: 1}, {offset: 1}, sound[2]},
		"written again":      {sound[0], sound[1], {offset: 2, sequence: 1, leaderEpoch: 1}},
	} {
		if l.check(log) == nil {
			t.Errorf("a record was %s, and the ledger accepts the log", name)
		}
	}
}
