package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func init() { register(kmsg.DescribeCluster, 0, 1, (*client).describeCluster) }

const brokerEndpoints, controllerEndpoints = 1, 2

func (c *client) describeCluster(req *kmsg.DescribeClusterRequest) kmsg.Response {
	resp, image := kmsg.NewPtrDescribeClusterResponse(), c.replicas.View().Image
	if req.EndpointType != brokerEndpoints {
		code := kerr.UnsupportedEndpointType
		if req.EndpointType == controllerEndpoints {
			code = kerr.MismatchedEndpointType
		}
		resp.ErrorCode, resp.ErrorMessage = describe(refuse(code, "only brokers serve clients; ask for their endpoints"))
		return resp
	}
	resp.ClusterID, resp.ControllerID = image.ClusterID, c.controllerID(image)
	for _, b := range liveBrokers(image) {
		resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{NodeID: b.id, Host: b.host, Port: b.port, Rack: b.rack})
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.ClusterAuthorizedOperations = allClusterOperations
	}
	return resp
}
