package config

import "errors"

// CheckDynamic reports why a broker setting cannot be given this value on a
// live cluster, for all brokers or for one; nil if it can.
func CheckDynamic(e Entry, clusterWide bool) error {
	_, err := dynamicValue(e, clusterWide)
	return err
}

func dynamicValue(e Entry, clusterWide bool) (value, error) {
	s, ok := brokerSettings[e.Name]
	switch {
	case !ok:
		return value{}, e.blame(unknownBrokerSetting(e.Name))
	case s.scope == static:
		return value{}, e.blame(errors.New("cannot be changed while the broker runs; set it in server.properties and restart"))
	case s.scope == clusterOnly && !clusterWide:
		return value{}, e.blame(errors.New("can be changed for the whole cluster or for a topic, but not for one broker"))
	}
	v, err := s.domain.parse(e.Value)
	if err != nil {
		return value{}, e.blame(err)
	}
	return v, nil
}

func dynamicLayer(entries []Entry, source Source) (layer, error) {
	l := make(layer, len(entries))
	for _, e := range entries {
		v, err := dynamicValue(e, source == SourceDynamicCluster)
		if err != nil {
			return nil, err
		}
		l[e.Name] = assignment{v, e, source}
	}
	return l, nil
}

// WithDynamic returns b with these dynamic settings in place of any it had. A
// broker's own override the cluster's, which override those it started with.
// Of the fields only Cleaner changes; the rest shows in Topic and Describe.
func (b Broker) WithDynamic(clusterWide, own []Entry) (Broker, error) {
	var err error
	if b.values.clusterWide, err = dynamicLayer(clusterWide, SourceDynamicCluster); err != nil {
		return Broker{}, err
	}
	if b.values.own, err = dynamicLayer(own, SourceDynamicBroker); err != nil {
		return Broker{}, err
	}
	if err := b.values.check(); err != nil {
		return Broker{}, err
	}
	b.Cleaner = b.values.cleaner()
	return b, nil
}
