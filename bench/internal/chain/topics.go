package chain

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// controller is the node that clients ask to create and delete topics.
	controller    = 1
	peerTimeout   = 10 * time.Second
	maxPartitions = 10_000
)

type topic struct {
	partitions, replicas int32
	led                  map[int32]*partition
}

// placement deals a topic's partitions to the nodes in turn. The leader comes first.
func (n *Node) placement(t topic, index int32) (ids []int32) {
	for i := range t.replicas {
		ids = append(ids, 1+(index+i)%int32(len(n.Members)))
	}
	return ids
}

func (n *Node) led(name string, index int32) (*partition, error) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if p := n.topics[name].led[index]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("node %d does not lead %s-%d", n.ID, name, index)
}

// metadata describes the topics that are asked for by name.
func (n *Node) metadata(request *kmsg.MetadataRequest) kmsg.Response {
	response := &kmsg.MetadataResponse{ControllerID: controller}
	for i, m := range n.Members {
		response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: int32(i + 1), Host: m.Host, Port: int32(m.ClientPort)})
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	for _, wanted := range request.Topics {
		t, exists := n.topics[*wanted.Topic]
		described := kmsg.MetadataResponseTopic{Topic: wanted.Topic}
		if !exists {
			described.ErrorCode = kerr.UnknownTopicOrPartition.Code
		}
		for index := range t.partitions {
			ids := n.placement(t, index)
			described.Partitions = append(described.Partitions, kmsg.MetadataResponseTopicPartition{Partition: index, Leader: ids[0], Replicas: ids, ISR: ids})
		}
		response.Topics = append(response.Topics, described)
	}
	return response
}

func (n *Node) createTopics(request *kmsg.CreateTopicsRequest, frame []byte) (kmsg.Response, error) {
	response := &kmsg.CreateTopicsResponse{}
	for _, wanted := range request.Topics {
		if err := n.create(wanted.Topic, topic{wanted.NumPartitions, int32(wanted.ReplicationFactor), map[int32]*partition{}}); err != nil {
			return nil, err
		}
		response.Topics = append(response.Topics, kmsg.CreateTopicsResponseTopic{Topic: wanted.Topic})
	}
	return response, n.passOn(frame)
}

func (n *Node) create(name string, t topic) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, exists := n.topics[name]; exists || t.partitions > maxPartitions || t.replicas < 1 || int(t.replicas) > len(n.Members) {
		return fmt.Errorf("%s cannot be made with %d partitions of %d replicas", name, t.partitions, t.replicas)
	}
	n.topics[name] = t
	for index := range t.partitions {
		ids := n.placement(t, index)
		if ids[0] != n.ID {
			continue
		}
		var followers []string
		for _, id := range ids[1:] {
			m := n.Members[id-1]
			followers = append(followers, net.JoinHostPort(m.Host, strconv.Itoa(m.PeerPort)))
		}
		p, err := openPartition(n.Dir, fmt.Sprintf("%s-%d", name, index), followers)
		if err != nil {
			return err
		}
		t.led[index] = p
	}
	return nil
}

func (n *Node) deleteTopics(request *kmsg.DeleteTopicsRequest, frame []byte) (_ kmsg.Response, err error) {
	response := &kmsg.DeleteTopicsResponse{}
	n.mu.Lock()
	for _, name := range request.TopicNames {
		for _, p := range n.topics[name].led {
			err = errors.Join(err, p.remove())
		}
		delete(n.topics, name)
		response.Topics = append(response.Topics, kmsg.DeleteTopicsResponseTopic{Topic: &name})
	}
	n.mu.Unlock()
	return response, errors.Join(err, n.passOn(frame))
}

// passOn has the next node carry out a request too, and so all that follow it.
func (n *Node) passOn(frame []byte) error {
	if int(n.ID) == len(n.Members) {
		return nil
	}
	next := n.Members[n.ID]
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(next.Host, strconv.Itoa(next.ClientPort)), peerTimeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(peerTimeout)); err != nil {
		return err
	}
	if _, err := conn.Write(frame); err != nil {
		return err
	}
	_, err = readFrame(bufio.NewReader(conn), nil, sizePrefix)
	return err
}
