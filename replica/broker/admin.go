package broker

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

// settleWait bounds the wait for other brokers to learn of a change. A silent
// one holds it up only until it is fenced.
const settleWait = 2 * time.Second

// changes submits the commands of one administrative request to the controller.
type changes struct {
	*broker
	ctx     context.Context
	cancel  context.CancelFunc
	version int64 // The last that a command made.
	// addedReplicas estimates those that the commands so far place on this broker.
	addedReplicas int
}

// beginChanges takes the request's timeout, where zero or less means the default.
func (c *client) beginChanges(timeoutMillis int32) *changes {
	timeout := controllerWait
	if timeoutMillis > 0 {
		timeout = waitOf(timeoutMillis)
	}
	ctx, cancel := c.within(timeout)
	return &changes{broker: c.broker, ctx: ctx, cancel: cancel}
}

// submit returns the error of a command that has one outcome.
func (ch *changes) submit(command meta.Command) error {
	outcomes, err := ch.submitAll(command)
	if err != nil {
		return err
	}
	return errorOf(outcomes[0])
}

func (ch *changes) submitAll(command meta.Command) ([]meta.Outcome, error) {
	result, err := ch.controller.Submit(ch.ctx, command)
	if err != nil {
		return nil, refuse(kerr.RequestTimedOut, "no answer from the controller quorum, so the change may or may not have been made: %v", err)
	}
	ch.version = max(ch.version, result.Version)
	return result.Outcomes, nil
}

// end waits until the changes show on every broker, so that a client can go on
// to any of them. They are made whether or not the wait succeeds.
func (ch *changes) end() {
	defer ch.cancel()
	if ch.version == 0 || ch.controller.AwaitVersion(ch.ctx, ch.version) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ch.ctx, settleWait)
	defer cancel()
	_ = ch.controller.AwaitEverywhere(ctx, ch.version)
}

func errorOf(outcome meta.Outcome) error {
	kafka, failed := errors.AsType[*kerr.Error](outcome.Err())
	if !failed {
		return nil
	}
	return refusal{kafka, outcome.Message}
}

// repeated returns the keys that more than one item has.
func repeated[T any, K comparable](items []T, key func(T) K) map[K]bool {
	twice := make(map[K]bool, len(items))
	for _, item := range items {
		_, seen := twice[key(item)]
		twice[key(item)] = seen
	}
	return twice
}
