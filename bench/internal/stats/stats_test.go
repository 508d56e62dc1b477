package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestIntervalsCoverTheTrueMedian(t *testing.T) {
	const experiments, trueMedian = 4000, 1.0
	for _, repeats := range []int{6, 9, 20, 60} {
		random := rand.New(rand.NewPCG(1, uint64(repeats)))
		covered := 0
		for range experiments {
			samples := make([]float64, repeats)
			for i := range samples {
				samples[i] = math.Exp(random.NormFloat64()) // skewed, as latencies are
			}
			if e := Median(samples); e.Low <= trueMedian && trueMedian <= e.High {
				covered++
			}
		}
		if share := float64(covered) / experiments; share < 0.94 || share > 0.985 {
			t.Errorf("%d repeats: the interval covered the median %.1f%% of the time", repeats, 100*share)
		}
	}
}

func TestFewerThanSixSamplesGiveNoInterval(t *testing.T) {
	samples := []float64{30, 10, 50, 20, 40, 60}
	if got, want := Median(samples[:5]), (Estimate{Samples: 5, Median: 30}); got != want || got.HasInterval() {
		t.Errorf("five samples: got %+v, want %+v", got, want)
	}
	if got, want := Median(samples), (Estimate{Samples: 6, Median: 35, Low: 10, High: 60}); got != want {
		t.Errorf("six samples: got %+v, want %+v", got, want)
	}
	if slices.IsSorted(samples) {
		t.Error("the caller's samples lost their order")
	}
	if Median(nil).Exists() {
		t.Error("an estimate came from no samples")
	}
}

func TestPercentileNeedsObservationsBeyondIt(t *testing.T) {
	if Supports(499, 99) || !Supports(500, 99) || Supports(4900, 99.9) || !Supports(5000, 99.9) {
		t.Error("a percentile must have five observations beyond it, and needs no more")
	}
}
