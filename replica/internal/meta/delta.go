package meta

import (
	"errors"
	"fmt"
	"maps"
)

// Delta is an image without the topics that its receiver already has.
type Delta struct {
	Image     Image    // its Topics are those that changed
	Unchanged []string // the names of the others
}

// Since returns what the holder of the given version, or of any later one, lacks of im.
func (im *Image) Since(version int64) *Delta {
	d := &Delta{Image: *im}
	d.Image.Topics = map[string]*Topic{}
	for _, name := range im.topicNames() {
		if t := im.Topics[name]; t.Version > version {
			d.Image.Topics[name] = t
		} else {
			d.Unchanged = append(d.Unchanged, name)
		}
	}
	return d
}

// Patch returns the image that d describes, or im itself if that is no newer.
func (im *Image) Patch(d *Delta) (*Image, error) {
	if d.Image.Version <= im.Version {
		return im, nil
	}
	if d.Image.Brokers == nil || d.Image.BrokerConfig == nil || d.Image.Topics == nil {
		return nil, errors.New("the metadata is incomplete")
	}
	next := d.Image
	next.Topics = maps.Clone(d.Image.Topics)
	for name, t := range d.Image.Topics {
		if t == nil || len(t.Partitions) == 0 {
			return nil, fmt.Errorf("the metadata of topic %q has no partitions", name)
		}
		if held := im.Topics[name]; held != nil && held.Version == t.Version {
			next.Topics[name] = held
		}
	}
	for _, name := range d.Unchanged {
		if next.Topics[name] = im.Topics[name]; next.Topics[name] == nil {
			return nil, fmt.Errorf("the metadata leaves out topic %q, which version %d does not have", name, im.Version)
		}
	}
	return &next, nil
}
