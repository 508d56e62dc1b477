package config

import (
	"cmp"
	"errors"
)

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

// dynamicLayer returns the valid entries, and the first that is not.
func dynamicLayer(entries []Entry, source Source) (l layer, first error) {
	l = make(layer, len(entries))
	for _, e := range entries {
		v, err := dynamicValue(e, source == SourceDynamicCluster)
		if first = cmp.Or(first, err); err == nil {
			l[e.Name] = assignment{v, e, source}
		}
	}
	return l, first
}

// WithDynamic returns b with these dynamic settings in place of any it had. A
// broker's own override the cluster's, which override those it started with.
// Of the fields only Cleaner changes; the rest shows in Topic and Describe.
//
// The result is usable even with an error, and then lacks only the entries that
// are invalid by themselves. A broker must go on with settings that the cluster
// has accepted, even if they contradict its own.
func (b Broker) WithDynamic(clusterWide, own []Entry) (Broker, error) {
	var clusterErr, ownErr error
	b.values.clusterWide, clusterErr = dynamicLayer(clusterWide, SourceDynamicCluster)
	b.values.own, ownErr = dynamicLayer(own, SourceDynamicBroker)
	b.Cleaner = b.values.cleaner()
	return b, cmp.Or(clusterErr, ownErr, b.values.check())
}
