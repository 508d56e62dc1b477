package load

import (
	"context"
	"fmt"
	"sync"

	"github.com/highwater-log/highwater/bench/internal/await"
)

// rawSender produces over one pipe to each partition.
type rawSender struct {
	pipes   []*pipe
	touched []*pipe // given records since the last flush
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newRawSender(p *producer) *rawSender {
	s := &rawSender{}
	s.ctx, s.cancel = context.WithCancel(p.trial.ctx)
	for _, to := range p.topic.partitions {
		s.pipes = append(s.pipes, &pipe{
			trial: p.trial, producer: p, partition: to, encoder: newEncoder(p.trial.spec, to, p.trial.filler),
		})
	}
	return s
}

func (s *rawSender) connect(ctx context.Context) error {
	for _, p := range s.pipes {
		s.running.Go(func() { p.run(s.ctx) })
	}
	for _, p := range s.pipes {
		if !poll(ctx, p.connected) {
			return fmt.Errorf("no connection to the leader of %s", p.partition)
		}
	}
	return nil
}

func (s *rawSender) enqueue(to *partition, r run) {
	p := s.pipes[to.index]
	p.mu.Lock()
	p.queued.push(r)
	p.mu.Unlock()
	if !p.touched {
		p.touched, s.touched = true, append(s.touched, p)
	}
}

func (s *rawSender) flush() {
	for _, p := range s.touched {
		p.touched = false
		p.pump()
	}
	s.touched = s.touched[:0]
}

// flood has each pipe draw on the quota itself whenever replies free its
// window, so that no record passes between goroutines.
func (s *rawSender) flood(q *quota) {
	for _, p := range s.pipes {
		p.mu.Lock()
		p.quota = q
		p.mu.Unlock()
	}
	// Each on its own goroutine, because with acks=0 a pipe never runs out of window.
	_ = await.Each(s.pipes, func(p *pipe) error { p.pump(); return nil })
	<-q.done
}

func (s *rawSender) close() {
	s.cancel()
	s.running.Wait()
	for _, p := range s.pipes {
		p.abandon()
	}
}
