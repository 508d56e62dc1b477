package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

const (
	firstRetry = 5 * time.Millisecond
	// electionWait is how long a stopping broker waits for a controller that could yet be elected.
	electionWait = 3 * raftTimeout
)

var (
	errClosed   = errors.New("the controller client is closed")
	errDeposed  = errors.New("the active controller changed")
	errNoQuorum = errors.New("the controllers have no quorum")
)

// ClientOptions describes a broker to the controller.
type ClientOptions struct {
	Config     config.Broker // with the addresses that it really advertises
	CleanEpoch int64         // the broker epoch of its last clean shutdown, or -1
	ClusterID  string        // as stored; empty means that the disk is new
	Log        *slog.Logger
	// Apply is called serially, with ever newer images that hold this process's registration. It
	// may take long, while heartbeats go on. The broker is unfenced only after one has returned.
	Apply func(im *meta.Image, brokerEpoch int64) error
	// LogEnd is called between calls of Apply, for partitions that have no eligible leader left.
	LogEnd meta.LogEndFunc
}

// Client is a broker's session with the controller.
type Client struct {
	opts        ClientOptions
	incarnation [16]byte
	voters      []*voter
	ready       chan struct{}
	failed      chan error

	ctx     context.Context // ends with Close or a failure
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	state   monitor
	epoch   int64       // -1 until registered
	newest  *meta.Image // received
	applied int64
	owed    *meta.ReportLogs
	active  *tenure // nil while no controller is known
}

// tenure is a voter's spell as the active controller, as far as this broker knows.
type tenure struct {
	voter *voter
	term  uint64
	ctx   context.Context // ends with the tenure
	end   context.CancelFunc
}

// StartClient registers the broker and keeps it supplied with metadata, until Close.
func StartClient(opts ClientOptions) *Client {
	c := &Client{opts: opts, incarnation: randomID(), ready: make(chan struct{}), failed: make(chan error, 1), epoch: -1, newest: meta.Empty()}
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	for _, v := range opts.Config.Voters {
		c.voters = append(c.voters, &voter{remote: newRemote(v.ID, v.Address, opts.Config.NodeID)})
	}
	for _, v := range c.voters {
		c.running.Go(func() { c.watch(v) })
	}
	c.running.Go(c.keepSession)
	c.running.Go(c.applyImages)
	c.running.Go(c.reportLogs)
	c.running.Go(c.warnWithoutController)
	return c
}

// Ready is closed once an image in which this broker is unfenced has been applied.
func (c *Client) Ready() <-chan struct{} { return c.ready }

// Failed delivers the error that has stopped the client: the wrong cluster, a node id that another
// process has, or a failure of Apply.
func (c *Client) Failed() <-chan error { return c.failed }

func (c *Client) fail(err error) {
	if c.ctx.Err() == nil {
		select {
		case c.failed <- err:
		default:
		}
		c.stop(err)
	}
}

// Epoch is the broker epoch of this process, or -1 until it is registered.
func (c *Client) Epoch() int64 {
	c.state.Lock()
	defer c.state.Unlock()
	return c.epoch
}

// Close ends the session without notice. It waits for a call of Apply that is under way.
func (c *Client) Close() {
	c.stop(errClosed)
	c.running.Wait()
	for _, v := range c.voters {
		v.close()
	}
}

// Submit has the active controller apply a command, and retries while it surely has not.
// After an error the command may have been applied or not.
func (c *Client) Submit(ctx context.Context, command meta.Command) (meta.Result, error) {
	e, err := seal(command)
	if err != nil {
		return meta.Result{}, err
	}
	return askActive(ctx, c, submitCall, e, hadNoEffect)
}

// AwaitVersion returns once this broker has applied the version.
func (c *Client) AwaitVersion(ctx context.Context, version int64) error {
	ctx, cancel := until(ctx, c.ctx, errClosed)
	defer cancel()
	return c.state.await(ctx, func() bool { return c.applied >= version })
}

// AwaitEverywhere returns once every unfenced broker has applied the version.
func (c *Client) AwaitEverywhere(ctx context.Context, version int64) error {
	_, err := askActive(ctx, c, awaitCall, version, always)
	return err
}

// Shutdown hands this broker's leaderships over, and returns when it may exit. It gives up at once
// if most voters are gone, and soon if they elect nobody.
func (c *Client) Shutdown(ctx context.Context) error {
	epoch := c.Epoch()
	if epoch < 0 {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() {
		c.awaitLostQuorum(ctx)
		cancel(errNoQuorum)
	})
	o, err := askActive(ctx, c, shutdownCall, meta.BeginShutdown{Broker: c.opts.Config.NodeID, BrokerEpoch: epoch}, always)
	if err != nil {
		return fmt.Errorf("controlled shutdown: %w", err)
	}
	return o.Err()
}

func hadNoEffect(err error) bool {
	return errors.Is(err, errNotActive) || errors.Is(err, errUnreachable)
}

func always(error) bool { return true }

// askActive sends a request to the active controller, waiting for one if need be.
func askActive[Request, Reply any](ctx context.Context, c *Client, e endpoint[Request, Reply], request Request, retry func(error) bool) (reply Reply, err error) {
	ctx, cancel := until(ctx, c.ctx, errClosed)
	defer cancel()
	for delay := firstRetry; ; delay = min(2*delay, tick) {
		var t *tenure
		if err := c.state.await(ctx, func() bool { t = c.active; return t != nil }); err != nil {
			return reply, fmt.Errorf("no controller is active: %w", err)
		}
		attempt, done := until(ctx, t.ctx, errDeposed)
		reply, err = e.call(attempt, t.voter.remote, request)
		done()
		if err == nil || !retry(err) {
			return reply, err
		}
		c.state.awaitFor(ctx, delay, func() bool { return c.active != t })
		if ctx.Err() != nil {
			return reply, fmt.Errorf("%w (%w)", context.Cause(ctx), err)
		}
	}
}

// until returns a ctx that also ends, with cause, when other does.
func until(ctx, other context.Context, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	release := context.AfterFunc(other, func() { cancel(cause) })
	return ctx, func() { release(); cancel(nil) }
}
