package config

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
)

const (
	loopback = "127.0.0.1"
	// PeerPortOffset is how far above the client port a node's second listener
	// is, unless it is configured.
	PeerPortOffset = 100
)

// A Voter is a member of the controller quorum.
type Voter struct {
	ID      int32
	Address string // its second listener, as host:port
}

type endpoint struct {
	host string
	port int
}

func parseEndpoint(address string) (endpoint, error) {
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || strings.ContainsAny(host, " /") {
		return endpoint{}, fmt.Errorf("%q is not host:port with a port from 0 to 65535", address)
	}
	return endpoint{cmp.Or(host, loopback), int(port)}, nil
}

func (e endpoint) String() string   { return net.JoinHostPort(e.host, strconv.Itoa(e.port)) }
func (e endpoint) isWildcard() bool { return net.ParseIP(e.host).IsUnspecified() }

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// A listener is one NAME://host:port. Its name is upper case, or empty if the
// listener was not configured.
type listener struct {
	name string
	endpoint
}

func (v values) listeners(setting string) ([]listener, error) {
	entry := v.get(setting).entry
	var all []listener
	for _, item := range v.list(setting) {
		name, address, ok := strings.Cut(item, "://")
		if !ok || name == "" {
			return nil, entry.blamef("%q is not NAME://host:port, such as PLAINTEXT://127.0.0.1:9092", item)
		}
		name = strings.ToUpper(name)
		at, err := parseEndpoint(address)
		if err = cmp.Or(err, checkProtocol(v.protocolOf(name))); err != nil {
			return nil, entry.blame(err)
		}
		if slices.ContainsFunc(all, func(l listener) bool { return l.name == name }) {
			return nil, entry.blamef("two listeners are named %s", name)
		}
		all = append(all, listener{name, at})
	}
	return all, nil
}

func (v values) protocolOf(name string) string {
	for _, item := range v.list("listener.security.protocol.map") {
		if key, protocol, _ := strings.Cut(item, ":"); strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.TrimSpace(protocol)
		}
	}
	if strings.Contains(name, "SSL") || strings.Contains(name, "SASL") {
		return name
	}
	return "PLAINTEXT"
}

// setAddresses works out where the node listens, where others dial it and who
// votes, from the several settings in which Kafka spreads this.
func (b *Broker) setAddresses() error {
	var err error
	if b.Voters, err = b.parseVoters(); err != nil {
		return err
	}
	client, peer, err := b.chooseListeners()
	if err != nil {
		return err
	}
	advertised, err := b.values.listeners("advertised.listeners")
	if err != nil {
		return err
	}
	clientOutside, peerOutside := client.endpoint, peer.endpoint
	if voter, ok := b.ownVoter(); ok {
		peerOutside = voter
	}
	entry := b.values.get("advertised.listeners").entry
	for _, l := range advertised {
		switch l.name {
		case client.name:
			clientOutside = l.endpoint
		case peer.name:
			peerOutside = l.endpoint
		default:
			return entry.blamef("%s is not among the listeners", l.name)
		}
	}
	if peerOutside.isWildcard() && b.IsBroker {
		peerOutside.host = clientOutside.host
	}
	if clientOutside.isWildcard() || peerOutside.isWildcard() {
		return entry.blamef("a listener on all interfaces needs an address here that others can dial, as NAME://host:port")
	}
	if b.IsBroker {
		b.ClientListen, b.ClientAdvertised = client.String(), clientOutside.String()
	}
	b.PeerListen, b.PeerAdvertised = peer.String(), peerOutside.String()
	if len(b.Voters) == 0 {
		b.Voters = []Voter{{b.NodeID, b.PeerAdvertised}}
		return b.checkLoneController(peerOutside)
	}
	return nil
}

// chooseListeners picks the client's listener and the second one.
func (b *Broker) chooseListeners() (client, peer listener, err error) {
	v := b.values
	all, err := v.listeners("listeners")
	if err != nil {
		return client, peer, err
	}
	if _, set := v.static["listeners"]; !set && !b.IsBroker {
		all = nil
	}
	if i := b.peerIndex(all); i >= 0 {
		peer = all[i]
		all = slices.Delete(all, i, i+1)
	}
	entry := v.get("listeners").entry
	switch {
	case !b.IsBroker && (len(all) > 0 || peer.name == ""):
		return client, peer, entry.blamef("a node that is only a controller needs one listener, named in controller.listener.names")
	case !b.IsBroker:
		return client, peer, nil
	case len(all) != 1:
		return client, peer, entry.blamef("found %d listeners for clients; a broker has one, and a second, named in "+
			"controller.listener.names, for replication and the controller", len(all))
	}
	client = all[0]
	if peer.name == "" {
		peer.endpoint = b.defaultPeer(client.endpoint)
	}
	if peer.port > math.MaxUint16 || peer.port == client.port && peer.port != 0 {
		return client, peer, entry.blamef("the second listener cannot use port %d; add CONTROLLER://host:port with another", peer.port)
	}
	return client, peer, nil
}

func (b *Broker) peerIndex(all []listener) int {
	named := func(names ...string) int {
		return slices.IndexFunc(all, func(l listener) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, l.name) })
		})
	}
	i := named(b.values.list("controller.listener.names")...)
	if i >= 0 || b.IsController || len(all) != 2 {
		return i
	}
	if i := named(b.values.get("inter.broker.listener.name").text); i >= 0 {
		return i
	}
	return 1
}

func (b *Broker) defaultPeer(client endpoint) endpoint {
	peer := client
	if voter, ok := b.ownVoter(); ok {
		peer.port = voter.port
	} else if peer.port != 0 {
		peer.port += PeerPortOffset
	}
	if len(b.Voters) == 0 {
		peer.host = loopback // opening the client port must not expose this one
	}
	return peer
}

func (b *Broker) parseVoters() ([]Voter, error) {
	entry := b.values.get("controller.quorum.voters").entry
	var voters []Voter
	has := func(id int32) bool { return slices.ContainsFunc(voters, func(v Voter) bool { return v.ID == id }) }
	for _, item := range b.values.list("controller.quorum.voters") {
		idText, address, _ := strings.Cut(item, "@")
		id, idErr := strconv.ParseUint(idText, 10, 31)
		at, err := parseEndpoint(address)
		if idErr != nil || err != nil {
			return nil, entry.blamef("%q is not id@host:port", item)
		}
		if has(int32(id)) {
			return nil, entry.blamef("node %d is listed twice", id)
		}
		voters = append(voters, Voter{int32(id), at.String()})
	}
	switch {
	case !b.IsController && len(voters) == 0:
		return nil, entry.blamef("a node that is only a broker needs its controllers here, as id@host:port")
	case !b.IsController && has(b.NodeID):
		return nil, entry.blamef("lists this node, %d, but process.roles lacks controller", b.NodeID)
	case b.IsController && len(voters) > 0 && !has(b.NodeID):
		return nil, entry.blamef("does not list this node, %d, although process.roles has controller", b.NodeID)
	}
	return voters, nil
}

func (b *Broker) ownVoter() (endpoint, bool) {
	for _, v := range b.Voters {
		if v.ID == b.NodeID {
			at, err := parseEndpoint(v.Address)
			return at, err == nil
		}
	}
	return endpoint{}, false
}

// checkLoneController keeps a node that was meant to join a quorum from
// founding a cluster of its own.
func (b *Broker) checkLoneController(self endpoint) error {
	const setting = "controller.quorum.bootstrap.servers"
	for _, address := range b.values.list(setting) {
		at, err := parseEndpoint(address)
		bothLoopback := isLoopback(at.String()) && isLoopback(self.String())
		if err != nil || at.port != self.port || at.host != self.host && !bothLoopback {
			return b.values.get(setting).entry.blamef("%s is not this node (%s); the quorum is fixed, "+
				"so list its members in controller.quorum.voters as id@host:port", address, self)
		}
	}
	return nil
}

func (b *Broker) setMetricsListener() error {
	a := b.values.get("metrics.listener")
	if a.text == "" {
		return nil
	}
	address := a.text
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	at, err := parseEndpoint(address)
	if err != nil {
		return a.entry.blamef("%q is neither a port nor host:port", a.text)
	}
	b.MetricsListen = at.String()
	return nil
}
