package meta

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Command is a request to change the image. It carries every random value that it needs.
type Command interface {
	apply(d *draft) Result
}

// Result is the answer to a command.
type Result struct {
	Outcomes        []Outcome // one for each item of the command, or else just one
	Version         int64     // of the image after the command
	BrokerEpoch     int64     // for Register
	FirstProducerID int64     // for AllocateProducerIDs
}

// Outcome is one of Kafka's error codes, with the reason. The zero value is success.
type Outcome struct {
	Code    int16
	Message string
}

// Err is nil for success, and otherwise wraps the *kerr.Error of the code.
func (o Outcome) Err() error {
	if o.Code == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", o.Message, kerr.ErrorForCode(o.Code))
}

func refuse(code *kerr.Error, format string, args ...any) Outcome {
	return Outcome{Code: code.Code, Message: fmt.Sprintf(format, args...)}
}

func only(o Outcome) Result { return Result{Outcomes: []Outcome{o}} }

// Apply returns the image that follows im, which is im itself if c changes nothing.
func Apply(im *Image, c Command) (*Image, Result) {
	next := *im
	next.Version++
	d := &draft{Image: &next}
	result := c.apply(d)
	if d.changed {
		im = d.Image
	}
	result.Version = im.Version
	return im, result
}

// draft is the next image while a command builds it. It copies what it shares with the previous
// image before the first write.
type draft struct {
	*Image
	changed    bool
	ownsTopics bool
	leads      map[int32]int // partitions led by each broker; nil until an election needs it
}

func (d *draft) putBroker(b Broker) {
	d.Brokers = maps.Clone(d.Brokers)
	d.Brokers[b.ID] = b
	d.changed = true
}

func (d *draft) editTopics() map[string]*Topic {
	if !d.ownsTopics {
		d.Topics = maps.Clone(d.Topics)
		d.ownsTopics, d.changed = true, true
	}
	return d.Topics
}

func (d *draft) editTopic(name string) *Topic {
	if t := d.Topics[name]; t.Version != d.Version {
		edited := *t
		edited.Version, edited.Partitions = d.Version, slices.Clone(t.Partitions)
		d.editTopics()[name] = &edited
	}
	return d.Topics[name]
}

// putPartition stores p, if it differs from what is there, and raises its epochs.
func (d *draft) putPartition(topic string, index int32, p Partition) {
	old := &d.Topics[topic].Partitions[index]
	if p.equal(old) {
		return
	}
	p.PartitionEpoch = old.PartitionEpoch + 1
	if p.Leader != old.Leader {
		p.LeaderEpoch++
		if d.leads != nil {
			d.leads[old.Leader]--
			d.leads[p.Leader]++
		}
	}
	d.editTopic(topic).Partitions[index] = p
}

func (im *Image) topicNames() []string { return slices.Sorted(maps.Keys(im.Topics)) }

func (im *Image) brokerIDs() []int32 { return slices.Sorted(maps.Keys(im.Brokers)) }
