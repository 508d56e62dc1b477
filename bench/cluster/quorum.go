package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Quorum is the state of the controllers.
type Quorum struct {
	Active int32 // the active controller, or 0 if there is none
	Whole  bool  // every controller takes part
}

// Quorum asks the running nodes about the controllers. It leaves out the silent
// ones, which the caller knows would not answer.
func (c *Cluster) Quorum(ctx context.Context, silent ...int32) (Quorum, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	nodes := c.Nodes()
	for i, n := range nodes {
		if slices.Contains(silent, n.ID) {
			nodes[i].PID = 0
		}
	}
	return c.program.quorum(ctx, nodes)
}

// voterStatus is a controller's answer to POST /status.
type voterStatus struct {
	Joined, Active bool
	Term           uint64
}

func (highwater) quorum(ctx context.Context, nodes []Node) (Quorum, error) {
	voters := slices.DeleteFunc(nodes, func(n Node) bool { return !n.IsController })
	answers := make([]voterStatus, len(voters))
	var asking sync.WaitGroup
	for i, n := range voters {
		if n.PID != 0 {
			asking.Go(func() { answers[i], _ = askVoter(ctx, n) }) // One that does not answer takes no part.
		}
	}
	asking.Wait()
	q, term := Quorum{Whole: true}, uint64(0)
	for i, answer := range answers {
		q.Whole = q.Whole && answer.Joined
		if answer.Active && answer.Term > term { // One that was cut off learns late that it is deposed.
			q.Active, term = voters[i].ID, answer.Term
		}
	}
	return q, nil
}

func askVoter(ctx context.Context, n Node) (status voterStatus, err error) {
	const controlPreamble = "HWPR\x01\x03\xff\xff\xff\xff" // from node -1
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			_, _ = io.WriteString(conn, controlPreamble) // The request would fail likewise.
		}
		return conn, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+n.peerListener+"/status", strings.NewReader("{}"))
	if err != nil {
		return status, err
	}
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return status, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&status)
	return status, err
}

// quorum asks a broker, which passes the question on to the active controller.
func (kafka) quorum(ctx context.Context, nodes []Node) (Quorum, error) {
	i := slices.IndexFunc(nodes, func(n Node) bool { return n.IsBroker && n.PID != 0 })
	if i < 0 {
		return Quorum{}, errors.New("no broker is up to ask")
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(nodes[i].ClientAddress), kgo.DisableClientMetrics())
	if err != nil {
		return Quorum{}, err
	}
	defer client.Close()
	request := kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{
		{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}},
	}}
	response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		return Quorum{}, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return Quorum{}, kerr.ErrorForCode(response.ErrorCode)
	}
	log := response.Topics[0].Partitions[0]
	q := Quorum{Active: max(log.LeaderID, 0), Whole: true}
	for _, voter := range log.CurrentVoters {
		q.Whole = q.Whole && voter.LogEndOffset >= log.HighWatermark
	}
	return q, kerr.ErrorForCode(log.ErrorCode)
}
