package broker_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAStringAboveKafkasLimitClosesTheConnection(t *testing.T) {
	t.Parallel()
	c, long := startCluster(t, 1), strings.Repeat("x", math.MaxInt16)
	c.dial(1).metadata(long)
	for _, req := range []kmsg.Request{
		&kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: &long}}},
		produceRequest(long, 1, nil), fetchRequest(long, 0),
		&kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{"g", long}},
	} {
		// kmsg would not encode it, so the string gains a byte afterwards.
		frame := bytes.Replace(encode(req, 1), kbin.AppendCompactString(nil, long), kbin.AppendCompactBytes(nil, []byte(long+"x")), 1)
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
		conn := c.dial(1)
		conn.write(frame)
		conn.wantClosed()
	}
}

func TestAFetchSessionKeepsNoNameThatATopicCannotHave(t *testing.T) {
	t.Parallel()
	conn := startCluster(t, 1).dial(1)
	for length, kept := range map[int]bool{249: true, 250: false} {
		req := fetchRequest(strings.Repeat("x", length), 0)
		req.SessionEpoch = 0
		if id := conn.request(req).(*kmsg.FetchResponse).SessionID; (id != 0) != kept {
			t.Errorf("a name of %d bytes got session %d", length, id)
		}
	}
}
