package broker

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/live"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

func init() { register(kmsg.DescribeConfigs, 1, 4, (*client).describeConfigs) }

// spareDescriptions is how many resources one request may describe beyond the topics.
const spareDescriptions = 100

// configResource names something that has settings.
type configResource struct {
	kind kmsg.ConfigResourceType
	name string
}

// configOwner is a resource that exists: a topic, a broker, or all brokers.
type configOwner struct {
	topic     string
	broker    int32
	overrides []config.Entry
}

func (r configResource) find(view *live.View) (configOwner, error) {
	switch {
	case r.kind == kmsg.ConfigResourceTypeTopic:
		if t := view.Topic(r.name); t != nil {
			return configOwner{topic: r.name, overrides: t.Config}, nil
		}
		if err := engine.ValidateTopicName(r.name); err != nil {
			return configOwner{}, refuse(kerr.InvalidTopicException, "%v", err)
		}
		return configOwner{}, refuse(kerr.UnknownTopicOrPartition, "there is no topic %q", r.name)
	case r.kind != kmsg.ConfigResourceTypeBroker:
		return configOwner{}, refuse(kerr.InvalidRequest, "%s settings are not supported; topics and brokers have settings", r.kind)
	case r.name == "":
		return configOwner{broker: meta.ClusterWide, overrides: view.Image.ClusterConfig}, nil
	}
	id, err := strconv.ParseInt(r.name, 10, 32)
	if _, registered := view.Image.Brokers[int32(id)]; err != nil || !registered {
		return configOwner{}, refuse(kerr.InvalidRequest, "there is no broker %q", r.name)
	}
	return configOwner{broker: int32(id), overrides: view.Image.BrokerConfig[int32(id)]}, nil
}

func (c *client) describeConfigs(req *kmsg.DescribeConfigsRequest) kmsg.Response {
	resp, view := kmsg.NewPtrDescribeConfigsResponse(), c.replicas.View()
	// Each answer is thousands of times the size of its question, so repeats are rationed.
	allowed := len(view.Topics()) + spareDescriptions
	for _, asked := range req.Resources {
		answer := kmsg.DescribeConfigsResponseResource{ResourceType: asked.ResourceType, ResourceName: asked.ResourceName}
		if allowed == 0 {
			answer.ErrorCode = kerr.PolicyViolation.Code
			resp.Resources = append(resp.Resources, answer)
			continue
		}
		descriptions, err := settingsOf(configResource{asked.ResourceType, asked.ResourceName}, view)
		if answer.ErrorCode, answer.ErrorMessage = describe(err); err == nil {
			allowed--
		}
		for _, d := range descriptions {
			if len(asked.ConfigNames) == 0 || slices.Contains(asked.ConfigNames, d.Name) {
				answer.Configs = append(answer.Configs, describedSetting(d, req))
			}
		}
		resp.Resources = append(resp.Resources, answer)
	}
	return resp
}

func settingsOf(resource configResource, view *live.View) ([]config.Description, error) {
	switch owner, err := resource.find(view); {
	case err != nil:
		return nil, err
	case owner.topic != "":
		return view.Config.DescribeTopic(owner.overrides), nil
	case owner.broker == view.Config.NodeID:
		return view.Config.Describe(), nil
	case owner.broker != meta.ClusterWide:
		return nil, refuse(kerr.InvalidRequest, "this is broker %d; ask broker %d for its settings", view.Config.NodeID, owner.broker)
	}
	shared, _ := view.Config.WithDynamic(view.Image.ClusterConfig, nil) // Settings that conflict are still shown.
	return slices.DeleteFunc(shared.Describe(), func(d config.Description) bool {
		return kmsg.ConfigSource(d.Source) != kmsg.ConfigSourceDynamicDefaultBrokerConfig
	}), nil
}

func describedSetting(d config.Description, req *kmsg.DescribeConfigsRequest) kmsg.DescribeConfigsResponseResourceConfig {
	setting := kmsg.DescribeConfigsResponseResourceConfig{
		Name: d.Name, Value: valueOf(d), ReadOnly: d.ReadOnly, Source: kmsg.ConfigSource(d.Source), ConfigType: kmsg.ConfigType(d.Type),
	}
	if req.IncludeSynonyms && !d.Unset {
		setting.ConfigSynonyms = []kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{
			{Name: d.Name, Value: setting.Value, Source: setting.Source},
		}
	}
	if req.IncludeDocumentation {
		setting.Documentation = &d.Help
	}
	return setting
}

func valueOf(d config.Description) *string {
	if d.Unset {
		return nil
	}
	return &d.Value
}
