package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.DeleteTopics, 1, 5, (*client).deleteTopics) }

func (c *client) deleteTopics(req *kmsg.DeleteTopicsRequest) kmsg.Response {
	changes := c.beginChanges(req.TimeoutMillis)
	defer changes.end()
	resp := kmsg.NewPtrDeleteTopicsResponse()
	twice := repeated(req.TopicNames, func(name string) string { return name })
	for _, name := range req.TopicNames {
		var err error
		switch {
		case !c.cfg.DeleteTopicEnable:
			err = refuse(kerr.TopicDeletionDisabled, "delete.topic.enable is false")
		case twice[name]:
			err = refuse(kerr.InvalidRequest, "the request names topic %q more than once", name)
		default:
			err = changes.submit(meta.DeleteTopic{Name: name})
		}
		answer := kmsg.DeleteTopicsResponseTopic{Topic: &name}
		answer.ErrorCode, answer.ErrorMessage = describe(err)
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}
