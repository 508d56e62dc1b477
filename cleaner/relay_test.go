package cleaner

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
)

func TestRelayKeepsOrderAndRunsAheadOnlyByItsDepth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []int
		gate := make(chan struct{})
		r := &relay[int]{consume: func(items []int) error {
			<-gate
			got = append(got, items...)
			return nil
		}}
		r.overlap(2, 1)
		sent := make(chan int, 6)
		go func() {
			defer close(sent)
			for i := range cap(sent) {
				r.buffer = append(r.buffer, i)
				mustDo(r.send())
				sent <- i
			}
			mustDo(r.close())
		}()
		if synctest.Wait(); len(sent) != 2 {
			t.Errorf("%d sends returned while the second stage was stuck", len(sent))
		}
		close(gate)
		var want []int
		for i := range sent {
			want = append(want, i)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestRelayStopsAtTheSecondStagesFirstError(t *testing.T) {
	failure := errors.New("failure")
	for _, sends := range []int{1, 10} {
		calls := 0
		r := &relay[int]{consume: func([]int) error { calls++; return failure }}
		r.overlap(2, 1)
		var err error
		for i := 0; i < sends && err == nil; i++ {
			err = r.send()
		}
		if closeErr := r.close(); !errors.Is(closeErr, failure) || calls != 1 || sends > 2 && !errors.Is(err, failure) {
			t.Errorf("%d sends: send gave %v and close %v after %d calls", sends, err, closeErr, calls)
		}
	}
}
