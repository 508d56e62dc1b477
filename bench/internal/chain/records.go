package chain

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
)

// produce appends each partition's batch. The response may be sent once the commits are reached.
func (n *Node) produce(request *kmsg.ProduceRequest) (_ kmsg.Response, commits []commit, _ error) {
	if request.Acks != -1 {
		return nil, nil, errors.New("the chain serves only acks=all")
	}
	response := &kmsg.ProduceResponse{}
	for _, t := range request.Topics {
		answers := kmsg.ProduceResponseTopic{Topic: t.Topic}
		for _, sent := range t.Partitions {
			p, err := n.led(t.Topic, sent.Partition)
			if err != nil {
				return nil, nil, err
			}
			batch, err := checkBatch(sent.Records)
			if err == nil {
				err = p.append(batch)
			}
			if err != nil {
				return nil, nil, err
			}
			commits = append(commits, commit{p, batch.LastOffset() + 1})
			answers.Partitions = append(answers.Partitions, kmsg.ProduceResponseTopicPartition{
				Partition: sent.Partition, BaseOffset: batch.BaseOffset(), LogAppendTime: -1,
			})
		}
		response.Topics = append(response.Topics, answers)
	}
	return response, commits, nil
}

func checkBatch(records []byte) (record.Batch, error) {
	batch, rest, err := record.Next(records)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 || batch.LastOffset() < batch.BaseOffset() {
		return nil, fmt.Errorf("%w: expected one batch of at least one record", record.ErrCorrupt)
	}
	return batch, batch.Verify()
}

// fetch never waits for records, since nothing is read while the chain is timed.
func (n *Node) fetch(request *kmsg.FetchRequest) (kmsg.Response, error) {
	response := &kmsg.FetchResponse{}
	for _, t := range request.Topics {
		answers := kmsg.FetchResponseTopic{Topic: t.Topic}
		for _, wanted := range t.Partitions {
			p, err := n.led(t.Topic, wanted.Partition)
			if err != nil {
				return nil, err
			}
			found := kmsg.NewFetchResponseTopicPartition()
			if found.RecordBatches, err = p.read(wanted.FetchOffset, min(int(wanted.PartitionMaxBytes), maxFrameBytes)); err != nil {
				return nil, err
			}
			found.Partition, found.HighWatermark = wanted.Partition, p.committed.Load()
			answers.Partitions = append(answers.Partitions, found)
		}
		response.Topics = append(response.Topics, answers)
	}
	return response, nil
}

func (n *Node) listOffsets(request *kmsg.ListOffsetsRequest) (kmsg.Response, error) {
	const earliest, seesUncommitted = -2, -2 // a timestamp, and a replica id
	response := &kmsg.ListOffsetsResponse{}
	for _, t := range request.Topics {
		answers := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, wanted := range t.Partitions {
			p, err := n.led(t.Topic, wanted.Partition)
			if err != nil {
				return nil, err
			}
			found := kmsg.ListOffsetsResponseTopicPartition{Partition: wanted.Partition, Offset: p.committed.Load()}
			if wanted.Timestamp == earliest {
				found.Offset = 0
			} else if request.ReplicaID == seesUncommitted {
				bounds := p.written()
				found.Offset = bounds[len(bounds)-1].offset
			}
			answers.Partitions = append(answers.Partitions, found)
		}
		response.Topics = append(response.Topics, answers)
	}
	return response, nil
}
