package config

// Type is the type of a setting, numbered as in DescribeConfigs.
type Type int8

// The types that settings have.
const (
	TypeBoolean Type = iota + 1
	TypeString
	TypeInt
	TypeShort
	TypeLong
	TypeDouble
	TypeList
)

// Source is where a value comes from, numbered as in DescribeConfigs.
type Source int8

// The sources; each overrides those after it.
const (
	SourceTopic Source = iota + 1
	SourceDynamicBroker
	SourceDynamicCluster
	SourceStaticBroker
	SourceDefault
)

// A Description is what DescribeConfigs says of one setting.
type Description struct {
	Name, Value, Help string
	Unset             bool // the value is null
	ReadOnly          bool
	Type              Type
	Source            Source
}

// Describe lists the broker's settings, sorted by name.
func (b Broker) Describe() []Description {
	var all []Description
	for _, name := range BrokerNames() {
		s := brokerSettings[name]
		a, ok := b.values.assigned(name)
		if name == "node.id" || name == "broker.id" { // two names for one value
			a, ok = b.values.get("node.id"), true
		}
		all = append(all, Description{
			Name: name, Value: a.text, Help: s.Help, Unset: !ok, ReadOnly: s.scope == static, Type: s.Type(), Source: a.source,
		})
	}
	return all
}

// DescribeTopic lists the settings of a topic with these overrides, sorted by
// name. As in Kafka, an internal setting appears only once it is set.
func (b Broker) DescribeTopic(overrides []Entry) []Description {
	v, _ := b.topicValues(overrides)
	var all []Description
	for _, name := range TopicNames() {
		s, a := topicSettings[name], v.get(name)
		if s.Name != "" || a.source == SourceTopic {
			all = append(all, Description{Name: name, Value: a.text, Help: s.Help, Type: s.Type(), Source: a.source})
		}
	}
	return all
}
