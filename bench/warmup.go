package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/highwater-log/highwater/bench/internal/suite"
	"github.com/highwater-log/highwater/bench/result"
)

// hasSettled reports whether the rates of a warm-up's rounds have stopped
// climbing. A JIT compiler works in bursts, so one flat stretch is not enough:
// the last must beat neither of the two before it. Its pauses lengthen as it
// goes on, so a stretch is a sixth of the rounds. A fall is a disturbance, and
// says nothing of the climb.
func hasSettled(rates []float64) bool {
	const gain, slowGain, fall = 1.03, 1.10, 0.85
	stretch := max(3, len(rates)/6)
	if len(rates) < 3*stretch {
		return false
	}
	median := func(ago int) float64 {
		return slices.Sorted(slices.Values(rates[len(rates)-(ago+1)*stretch:][:stretch]))[stretch/2]
	}
	last, before, first := median(0), median(1), median(2)
	return last <= gain*before && last <= slowGain*first && last >= fall*max(before, first)
}

// warmUp loads a new Kafka until its JIT compiler has done its work, or until the cap.
func (r *runner) warmUp(ctx context.Context, s *site) error {
	if s.isWarm || s.config.Target != suite.Kafka {
		return nil
	}
	s.isWarm = true
	limit := s.config.KafkaWarmUp
	w := result.WarmUp{Configurations: r.plan.Sharing(s.config), MBPerSecond: []float64{}}
	if limit == 0 {
		return r.results.AddWarmUp(w) // so that the report calls it cold
	}
	r.say(fmt.Sprintf("Warming Kafka up until its throughput stops climbing, for at most %v.", limit))
	loads, began := r.plan.WarmUpRound(s.config), time.Now()
	for !w.Settled && time.Since(began) < limit {
		rate, err := r.warmUpRound(ctx, s, loads)
		if err != nil {
			return fmt.Errorf("warming Kafka up: %w", err)
		}
		w.MBPerSecond = append(w.MBPerSecond, math.Round(rate*1000)/1000)
		w.Settled = hasSettled(w.MBPerSecond)
		r.say(fmt.Sprintf("  %v: %.1f MB/s", time.Since(began).Round(time.Second), rate))
	}
	if w.Seconds = float64(time.Since(began).Milliseconds()) / 1000; !w.Settled {
		r.say(fmt.Sprintf("warning: kafka.warmup=%v ended the warm-up, so Kafka may be slower than it can be", limit))
	}
	return r.results.AddWarmUp(w)
}

// warmUpRound returns the geometric mean of the loads' MB/s, in which slow kinds count as much as fast ones.
func (r *runner) warmUpRound(ctx context.Context, s *site, loads []suite.Config) (float64, error) {
	var logs float64
	for i := range loads {
		o, err := r.clusters.newTrial(s, &loads[i], 0).run(ctx)
		if err != nil {
			return 0, err
		}
		if o.Invalid != "" {
			return 0, errors.New(o.Invalid)
		}
		logs += math.Log(o.PerSecond(max(o.Bytes, 1)) / 1e6)
	}
	return math.Exp(logs / float64(len(loads))), nil
}
