package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/highwater-log/highwater/engine"
)

const (
	tickPeriod          = 100 * time.Millisecond
	checkpointPeriod    = 5 * time.Second
	compactedSyncPeriod = time.Second
	isrChangeWait       = 5 * time.Second
)

// startUpkeep gives each chore a goroutine, so that a slow disk delays no timeout.
func (b *broker) startUpkeep() {
	b.every(constantly(tickPeriod), func() error {
		b.replicas.Tick()
		return b.store.Err()
	})
	b.every(b.replicas.MaintainPeriod, b.replicas.Maintain)
	b.every(constantly(compactedSyncPeriod), b.replicas.SyncCompacted)
	b.every(constantly(checkpointPeriod), b.store.Checkpoint)
	b.every(constantly(b.cfg.RetentionCheckInterval), b.replicas.ApplyRetention)
	b.tasks.Go(b.submitISRChanges)
}

func constantly(period time.Duration) func() time.Duration {
	return func() time.Duration { return period }
}

// every repeats a chore. As in Kafka, a broker whose only data folder is offline
// stops, which moves its leaderships.
func (b *broker) every(period func() time.Duration, chore func() error) {
	b.tasks.Go(func() {
		var reported string
		for timer := time.NewTimer(period()); ; timer.Reset(period()) {
			select {
			case <-b.running.Done():
				return
			case <-timer.C:
			}
			switch err := chore(); {
			case err == nil:
				reported = ""
			case errors.Is(err, engine.ErrOffline):
				b.fail(fmt.Errorf("broker %d stops so that others take its partitions: %w", b.cfg.NodeID, b.store.Err()))
				return
			case err.Error() != reported:
				reported = err.Error()
				b.log.Error("upkeep failed and will be tried again", "cause", err)
			}
		}
	})
}

func (b *broker) submitISRChanges() {
	for {
		select {
		case <-b.running.Done():
			return
		case <-b.replicas.ISRChangesReady():
		}
		if request, ok := b.replicas.TakeISRChanges(); ok {
			ctx, cancel := context.WithTimeout(b.running, isrChangeWait)
			result, err := b.controller.Submit(ctx, request)
			cancel()
			if err != nil {
				b.log.Debug("no answer to a change of in-sync replicas", "cause", err)
				result.Outcomes = nil
			}
			b.replicas.ISRChangesAnswered(request, result.Outcomes)
		}
	}
}
