package bench

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/highwater-log/highwater/bench/internal/await"
)

// cleaning is the work of highwater's cleaners, as their metrics count it.
type cleaning struct{ passes, running, keys, mapBytes float64 }

// watchCleaners returns how to learn what the nodes' cleaners have done from now on, which is nothing if a node does not tell.
func watchCleaners(ctx context.Context, addresses []string) (since func() cleaning) {
	before, err := scrapeCleaners(ctx, addresses)
	return func() cleaning {
		// A reader sees what a pass has done a moment before the pass is counted.
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		for err == nil {
			var now cleaning
			now, err = scrapeCleaners(ctx, addresses)
			if err == nil && now.running == 0 {
				return cleaning{passes: now.passes - before.passes, keys: now.keys - before.keys, mapBytes: now.mapBytes - before.mapBytes}
			}
			await.Time(ctx, 5*time.Millisecond)
		}
		return cleaning{}
	}
}

func scrapeCleaners(ctx context.Context, addresses []string) (total cleaning, err error) {
	for _, address := range addresses {
		if err := total.scrape(ctx, address); err != nil {
			return cleaning{}, err
		}
	}
	return total, nil
}

// scrape adds one node's metrics.
func (c *cleaning) scrape(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return err
	}
	request.Close = true // An idle connection would count among the node's descriptors.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(response.Body)
	for name, total := range map[string]*float64{
		"passes_total": &c.passes, "passes_running": &c.running, "map_keys_total": &c.keys, "map_bytes_total": &c.mapBytes,
	} {
		for _, metric := range families["highwater_cleaner_"+name].GetMetric() {
			*total += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return err
}
