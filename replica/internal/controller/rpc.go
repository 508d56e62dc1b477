package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/highwater-log/highwater/replica/internal/peer"
)

const (
	maxRequestBytes = 8 << 20
	maxImageBytes   = 256 << 20 // a reply, or a Raft message
	maxErrorBytes   = 1 << 10

	// watchHold is how long a long poll waits for news.
	watchHold = 5 * time.Second
	// callTimeout bounds a request, beyond any hold.
	callTimeout = 5 * time.Second
	// maxIdleConns is per voter: a watch, a heartbeat and a few commands.
	maxIdleConns = 8
)

var (
	// errNotActive and errUnreachable both mean that the request surely had no effect.
	errNotActive   = errors.New("not the active controller")
	errUnreachable = errors.New("cannot reach the controller")
	errBadRequest  = errors.New("bad request")
)

// endpoint is one kind of request: JSON over HTTP, on the peer listener.
type endpoint[Request, Reply any] struct{ path string }

func (e endpoint[Request, Reply]) serve(mux *http.ServeMux, handle func(context.Context, Request) (Reply, error)) {
	mux.HandleFunc("POST "+e.path, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		// The context reports a closed connection only once the body has been read to its end.
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), watchHold)
		defer cancel()
		switch reply, err := handle(ctx, request); {
		case err == nil:
			_ = json.NewEncoder(w).Encode(reply) // the caller has gone
		case errors.Is(err, errNotActive):
			w.WriteHeader(http.StatusMisdirectedRequest)
		case errors.Is(err, errBadRequest):
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
}

func (e endpoint[Request, Reply]) call(ctx context.Context, to *remote, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	if len(body) > maxRequestBytes {
		return reply, fmt.Errorf("%w: %d bytes is more than the controller's limit of %d", errBadRequest, len(body), maxRequestBytes)
	}
	ctx, cancel := context.WithTimeout(ctx, watchHold+callTimeout)
	defer cancel()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://controller"+e.path, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	response, err := to.transport.RoundTrip(post)
	if err != nil {
		return reply, fmt.Errorf("controller %d: %w", to.id, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		if body, err = io.ReadAll(io.LimitReader(response.Body, maxImageBytes)); err == nil {
			err = json.Unmarshal(body, &reply)
		}
		return reply, err
	case http.StatusMisdirectedRequest:
		return reply, errNotActive
	default:
		reason, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		return reply, fmt.Errorf("controller %d: %s", to.id, bytes.TrimSpace(reason))
	}
}

// remote is a voter as its callers see it.
type remote struct {
	id        int32
	transport *http.Transport
}

func newRemote(id int32, address string, self int32) *remote {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		conn, err := peer.Dial(ctx, address, peer.Control, self)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errUnreachable, err)
		}
		return conn, nil
	}
	return &remote{id: id, transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: maxIdleConns, DisableCompression: true}}
}

func (r *remote) close() { r.transport.CloseIdleConnections() }
