package broker

import (
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sys/unix"
)

func init() { register(kmsg.DescribeLogDirs, 1, 4, (*client).describeLogDirs) }

func (c *client) describeLogDirs(req *kmsg.DescribeLogDirsRequest) kmsg.Response {
	asked := map[topicPartition]bool{}
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			asked[topicPartition{topic.Topic, index}] = true
		}
	}
	dir := kmsg.NewDescribeLogDirsResponseDir()
	dir.Dir, dir.ErrorCode = c.cfg.DataDir, errorCode(c.store.Err())
	if absolute, err := filepath.Abs(dir.Dir); err == nil {
		dir.Dir = absolute
	}
	var disk unix.Statfs_t
	if unix.Statfs(dir.Dir, &disk) == nil {
		block := uint64(disk.Bsize)
		dir.TotalBytes, dir.UsableBytes = int64(disk.Blocks*block), int64(disk.Bavail*block)
	}
	for _, p := range c.replicas.View().Hosted() {
		id, log := p.ID(), p.Log()
		if req.Topics != nil && !asked[topicPartition{id.Topic, id.Index}] {
			continue
		}
		if n := len(dir.Topics); n == 0 || dir.Topics[n-1].Topic != id.Topic {
			dir.Topics = append(dir.Topics, kmsg.DescribeLogDirsResponseDirTopic{Topic: id.Topic})
		}
		topic := &dir.Topics[len(dir.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: id.Index, Size: log.Size()})
	}
	resp := kmsg.NewPtrDescribeLogDirsResponse()
	resp.Dirs = append(resp.Dirs, dir)
	return resp
}
