package broker

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.IncrementalAlterConfigs, 0, 1, (*client).incrementalAlterConfigs) }

type configEdit = kmsg.IncrementalAlterConfigsRequestResourceConfig

// alteration is what either request for altering settings asks of one resource.
type alteration struct {
	configResource
	edits []configEdit
	// replace drops the overrides that edits do not set.
	replace bool
}

func (c *client) incrementalAlterConfigs(req *kmsg.IncrementalAlterConfigsRequest) kmsg.Response {
	var alterations []alteration
	for _, r := range req.Resources {
		alterations = append(alterations, alteration{configResource: configResource{r.ResourceType, r.ResourceName}, edits: r.Configs})
	}
	resp := kmsg.NewPtrIncrementalAlterConfigsResponse()
	for i, err := range c.alter(alterations, req.ValidateOnly) {
		answer := kmsg.IncrementalAlterConfigsResponseResource{ResourceType: alterations[i].kind, ResourceName: alterations[i].name}
		answer.ErrorCode, answer.ErrorMessage = describe(err)
		resp.Resources = append(resp.Resources, answer)
	}
	return resp
}

// alter returns an error, or nil, for each alteration.
func (c *client) alter(alterations []alteration, validateOnly bool) []error {
	changes := c.beginChanges(0)
	defer changes.end()
	twice := repeated(alterations, func(a alteration) configResource { return a.configResource })
	errs := make([]error, len(alterations))
	for i, a := range alterations {
		command, err := a.command(c.replicas.View())
		if twice[a.configResource] {
			err = refuse(kerr.InvalidRequest, "the request names %q more than once", a.name)
		}
		if err == nil && !validateOnly {
			err = changes.submit(command)
		}
		errs[i] = err
	}
	return errs
}

func (a alteration) command(view *live.View) (meta.AlterConfig, error) {
	if err := a.checkForm(); err != nil {
		return meta.AlterConfig{}, err
	}
	owner, missing := a.find(view)
	if missing != nil && a.kind != kmsg.ConfigResourceTypeTopic {
		return meta.AlterConfig{}, missing
	} else if missing != nil {
		owner.topic = a.name // As in Kafka, a bad setting is reported before a missing topic.
	}
	command := meta.AlterConfig{Topic: owner.topic, Broker: owner.broker, Replace: a.replace}
	edited := map[string]bool{}
	for _, edit := range a.edits {
		if edited[edit.Name] = true; edit.Op == kmsg.IncrementalAlterConfigOpDelete {
			command.Delete = append(command.Delete, edit.Name)
			continue
		}
		value, err := owner.editedValue(edit, view)
		if err != nil {
			return command, err
		}
		command.Set = append(command.Set, config.Entry{Name: edit.Name, Value: value})
	}
	kept := slices.DeleteFunc(slices.Clone(owner.overrides), func(e config.Entry) bool { return edited[e.Name] || a.replace })
	if errors.Is(missing, kerr.InvalidTopicException) {
		return command, missing
	}
	return command, cmp.Or(owner.check(append(kept, command.Set...), view), missing)
}

// checkForm finds the faults that do not depend on the cluster.
func (a alteration) checkForm() error {
	twice := repeated(a.edits, func(e configEdit) string { return e.Name })
	for _, edit := range a.edits {
		switch {
		case twice[edit.Name]:
			return refuse(kerr.InvalidRequest, "the request names %s more than once", edit.Name)
		case edit.Value == nil && edit.Op != kmsg.IncrementalAlterConfigOpDelete:
			return refuse(kerr.InvalidRequest, "%s has no value", edit.Name)
		}
	}
	if a.kind == kmsg.ConfigResourceTypeTopic && a.name == "" {
		return refuse(kerr.InvalidRequest, "a topic's settings need its name; the defaults are broker settings")
	}
	return nil
}

func (o configOwner) editedValue(edit configEdit, view *live.View) (string, error) {
	if edit.Op == kmsg.IncrementalAlterConfigOpSet {
		return *edit.Value, nil
	}
	if edit.Op != kmsg.IncrementalAlterConfigOpAppend && edit.Op != kmsg.IncrementalAlterConfigOpSubtract {
		return "", refuse(kerr.InvalidRequest, "there is no operation %d on settings", edit.Op)
	}
	present := view.Config.Describe()
	if o.topic != "" {
		present = view.Config.DescribeTopic(o.overrides)
	}
	at := slices.IndexFunc(present, func(d config.Description) bool { return d.Name == edit.Name })
	if at < 0 || kmsg.ConfigType(present[at].Type) != kmsg.ConfigTypeList {
		return "", refuse(kerr.InvalidConfig, "%s is not a list", edit.Name)
	}
	items, given := listItems(present[at].Value), listItems(*edit.Value)
	if edit.Op == kmsg.IncrementalAlterConfigOpSubtract {
		items = slices.DeleteFunc(items, func(item string) bool { return slices.Contains(given, item) })
	} else {
		items = append(items, slices.DeleteFunc(given, func(item string) bool { return slices.Contains(items, item) })...)
	}
	return strings.Join(items, ","), nil
}

func listItems(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// check says whether o could have these overrides.
func (o configOwner) check(overrides []config.Entry, view *live.View) error {
	if o.topic != "" {
		if _, err := view.Config.Topic(overrides); err != nil {
			return refuse(kerr.InvalidConfig, "%v", err)
		}
		return nil
	}
	clusterWide, own := view.Image.ClusterConfig, overrides
	if o.broker == meta.ClusterWide {
		clusterWide, own = overrides, nil
	}
	for _, entry := range overrides {
		if err := config.CheckDynamic(entry, o.broker == meta.ClusterWide); err != nil {
			return refuse(kerr.InvalidRequest, "%v", err)
		}
	}
	if _, err := view.Config.WithDynamic(clusterWide, own); err != nil {
		return refuse(kerr.InvalidRequest, "%v", err)
	}
	return nil
}
