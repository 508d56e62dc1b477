package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/live"
)

func init() { register(kmsg.DeleteRecords, 0, 2, (*client).deleteRecords) }

// deletion is a new log start that the followers have yet to reach.
type deletion struct {
	partition *live.Partition
	offset    int64
	answer    *kmsg.DeleteRecordsResponseTopicPartition
}

func (c *client) deleteRecords(req *kmsg.DeleteRecordsRequest) kmsg.Response {
	resp, view := kmsg.NewPtrDeleteRecordsResponse(), c.replicas.View()
	var begun []deletion
	for _, topic := range req.Topics {
		answers := make([]kmsg.DeleteRecordsResponseTopicPartition, len(topic.Partitions))
		for i, asked := range topic.Partitions {
			d := deletion{answer: &answers[i]}
			err := d.begin(view.Topic(topic.Topic), asked)
			answers[i] = kmsg.DeleteRecordsResponseTopicPartition{Partition: asked.Partition, LowWatermark: -1, ErrorCode: errorCode(err)}
			if err == nil {
				begun = append(begun, d)
			}
		}
		resp.Topics = append(resp.Topics, kmsg.DeleteRecordsResponseTopic{Topic: topic.Topic, Partitions: answers})
	}

	ctx, cancel := c.within(waitOf(req.TimeoutMillis))
	defer cancel()
	saveErr := c.store.Checkpoint() // Deleted records must not return after a crash.
	for _, d := range begun {
		err := saveErr
		if err == nil {
			d.answer.LowWatermark, err = d.await(ctx)
		}
		d.answer.ErrorCode = errorCode(err)
	}
	return resp
}

func (d *deletion) begin(t *live.Topic, asked kmsg.DeleteRecordsRequestTopicPartition) (err error) {
	if d.partition, err = t.Partition(asked.Partition); err != nil {
		return err
	}
	if isInternal(t.Name) {
		return kerr.InvalidTopicException
	}
	d.offset, err = d.partition.DeleteBefore(asked.Offset)
	return err
}

// await returns the low watermark once every live replica has deleted too.
func (d *deletion) await(ctx context.Context) (int64, error) {
	changed := make(live.Signal, 1)
	d.partition.Watch(changed)
	defer d.partition.Unwatch(changed)
	for {
		low, err := d.partition.LowWatermark()
		if err != nil || low >= d.offset {
			return low, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return -1, ctx.Err()
		}
	}
}
