package bench

import (
	"strings"
	"testing"

	"github.com/highwater-log/highwater/bench/internal/load"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

func TestARecordFromBeforeTheWindowMayNotVanishEither(t *testing.T) {
	var o observation
	o.Earlier = load.Counts{Vanished: 3}
	if broken := o.brokenPromise(&suite.Config{Target: suite.Highwater}); !strings.Contains(broken, "3 records that a consumer read") {
		t.Errorf("the judgement is %q", broken)
	}
}
