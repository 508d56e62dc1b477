package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.InitProducerID, 0, 4, (*client).initProducerID) }

const producerIDBlock = 1000

var errTransactions = refuse(kerr.UnsupportedVersion, "highwater does not support transactions; remove transactional.id")

// initProducerID always issues a new id, as Kafka does without transactions.
func (c *client) initProducerID(req *kmsg.InitProducerIDRequest) kmsg.Response {
	resp := kmsg.NewPtrInitProducerIDResponse()
	resp.ProducerID, resp.ProducerEpoch = -1, -1
	switch {
	case req.TransactionalID != nil && *req.TransactionalID != "":
		resp.ErrorCode = errorCode(errTransactions)
		return resp
	case req.TransactionalID != nil || (req.ProducerID == -1) != (req.ProducerEpoch == -1):
		resp.ErrorCode = kerr.InvalidRequest.Code
		return resp
	}
	ctx, cancel := c.within(controllerWait)
	defer cancel()
	id, err := c.nextProducerID(ctx)
	if err != nil {
		resp.ErrorCode = kerr.CoordinatorLoadInProgress.Code // Clients retry this one.
		return resp
	}
	resp.ProducerID, resp.ProducerEpoch = id, 0
	return resp
}

// idBlock is the producer ids that the controller has reserved for this process.
type idBlock struct{ next, end int64 }

// nextProducerID takes the block from its channel, which is a lock with a deadline.
func (b *broker) nextProducerID(ctx context.Context) (int64, error) {
	var block idBlock
	select {
	case block = <-b.producerIDs:
	case <-ctx.Done():
		return -1, ctx.Err()
	}
	defer func() { b.producerIDs <- block }()
	if block.next == block.end {
		result, err := b.controller.Submit(ctx, meta.AllocateProducerIDs{Count: producerIDBlock})
		if err == nil {
			err = result.Outcomes[0].Err()
		}
		if err != nil {
			return -1, err
		}
		block = idBlock{result.FirstProducerID, result.FirstProducerID + producerIDBlock}
	}
	block.next++
	return block.next - 1, nil
}
