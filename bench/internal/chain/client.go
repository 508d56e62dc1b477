package chain

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// served lists each request up to its last version without tagged fields.
var served = []kmsg.ApiVersionsResponseApiKey{
	{ApiKey: kmsg.Produce.Int16(), MinVersion: 3, MaxVersion: 8},
	{ApiKey: kmsg.Fetch.Int16(), MinVersion: 4, MaxVersion: 11},
	{ApiKey: kmsg.ListOffsets.Int16(), MinVersion: 1, MaxVersion: 5},
	{ApiKey: kmsg.Metadata.Int16(), MinVersion: 1, MaxVersion: 8},
	{ApiKey: kmsg.ApiVersions.Int16(), MinVersion: 0, MaxVersion: 2},
	{ApiKey: kmsg.CreateTopics.Int16(), MinVersion: 1, MaxVersion: 4},
	{ApiKey: kmsg.DeleteTopics.Int16(), MinVersion: 1, MaxVersion: 3},
}

const (
	sizePrefix = 4
	// maxUnanswered is the most requests that the harness keeps in flight.
	maxUnanswered = 1024
)

// reply is an answer that may have to wait for followers.
type reply struct {
	correlation int32
	response    kmsg.Response
	commits     []commit
}

type commit struct {
	partition *partition
	end       int64
}

// serveClient ends the connection on any error, since the chain cannot recover from one.
func (n *Node) serveClient(conn net.Conn) error {
	replies, answered := make(chan reply, maxUnanswered), make(chan error)
	go func() {
		err := answer(conn, replies)
		conn.Close()
		for range replies {
		}
		answered <- err
	}()
	err := n.readRequests(bufio.NewReader(conn), replies)
	close(replies)
	return cmp.Or(<-answered, err)
}

func (n *Node) readRequests(in *bufio.Reader, replies chan<- reply) (err error) {
	for frame := []byte(nil); ; {
		if frame, err = readFrame(in, frame, sizePrefix); err != nil {
			return err
		}
		r, err := n.handle(frame)
		if err != nil {
			return err
		}
		replies <- r
	}
}

func answer(conn net.Conn, replies <-chan reply) error {
	var out []byte
	for r := range replies {
		for _, c := range r.commits {
			if err := c.partition.awaitFollowers(c.end); err != nil {
				return err
			}
		}
		out = r.response.AppendTo(kbin.AppendInt32(append(out[:0], 0, 0, 0, 0), r.correlation))
		binary.BigEndian.PutUint32(out, uint32(len(out)-sizePrefix))
		if _, err := conn.Write(out); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) handle(frame []byte) (r reply, err error) {
	header := kbin.Reader{Src: frame[sizePrefix:]}
	key, version := header.Int16(), header.Int16()
	r.correlation = header.Int32()
	header.UnsafeNullableString() // the client's id
	request := servedRequest(key, version)
	switch {
	case request == nil && key == kmsg.ApiVersions.Int16():
		r.response = &kmsg.ApiVersionsResponse{ErrorCode: kerr.UnsupportedVersion.Code, ApiKeys: served}
		return r, nil
	case request == nil:
		return r, fmt.Errorf("the chain does not serve version %d of %s", version, kmsg.NameForKey(key))
	}
	if err := cmp.Or(header.Complete(), request.ReadFrom(header.Src)); err != nil {
		return r, err
	}
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		r.response, r.commits, err = n.produce(request)
	case *kmsg.FetchRequest:
		r.response, err = n.fetch(request)
	case *kmsg.ListOffsetsRequest:
		r.response, err = n.listOffsets(request)
	case *kmsg.MetadataRequest:
		r.response = n.metadata(request)
	case *kmsg.CreateTopicsRequest:
		r.response, err = n.createTopics(request, frame)
	case *kmsg.DeleteTopicsRequest:
		r.response, err = n.deleteTopics(request, frame)
	default:
		r.response = &kmsg.ApiVersionsResponse{ApiKeys: served}
	}
	if err == nil {
		r.response.SetVersion(version)
	}
	return r, err
}

// servedRequest returns an empty request, or nil if the chain does not serve it.
func servedRequest(key, version int16) kmsg.Request {
	for _, s := range served {
		if s.ApiKey == key && s.MinVersion <= version && version <= s.MaxVersion {
			request := kmsg.RequestForKey(key)
			request.SetVersion(version)
			return request
		}
	}
	return nil
}
