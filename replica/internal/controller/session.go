package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

// keepSession registers, and then sends a heartbeat at each interval and whenever there is news:
// an image applied, or another controller.
func (c *Client) keepSession() {
	cfg := c.opts.Config
	epoch, err := c.register()
	if err != nil {
		c.fail(err)
		return
	}
	c.state.update(func() { c.epoch = epoch })
	interval := min(cfg.HeartbeatInterval, cfg.SessionTimeout/3)
	for c.ctx.Err() == nil {
		c.state.Lock()
		told, h := c.active, meta.Heartbeat{Broker: cfg.NodeID, BrokerEpoch: epoch, Applied: c.applied}
		c.state.Unlock()
		// One stuck connection must not cost the session.
		ctx, cancel := context.WithTimeout(c.ctx, cfg.SessionTimeout/3)
		o, err := askActive(ctx, c, heartbeatCall, h, always)
		cancel()
		if err == nil {
			c.state.awaitFor(c.ctx, interval, func() bool { return c.active != told || c.applied != h.Applied })
		}
		// A refusal alone is not fatal, as it may come from a deposed controller. If this process
		// has really been replaced, applyImages will see that.
		if o.Code != 0 {
			c.opts.Log.Debug("heartbeat refused", "error", o.Err())
		}
	}
}

func (c *Client) register() (epoch int64, err error) {
	cfg := c.opts.Config
	request := meta.Register{
		Broker: cfg.NodeID, Incarnation: c.incarnation, ClusterID: c.opts.ClusterID, CleanEpoch: c.opts.CleanEpoch,
		Rack: cfg.Rack, ClientAddress: cfg.ClientAdvertised, PeerAddress: cfg.PeerAdvertised, Defaults: defaultsOf(cfg),
	}
	slow := time.AfterFunc(cfg.SessionTimeout+patience, func() { c.opts.Log.Warn("this broker is still not registered") })
	defer slow.Stop()
	for delay := firstRetry; ; delay = min(2*delay, tick) {
		reply, err := askActive(c.ctx, c, registerCall, request, always)
		switch {
		case err != nil:
			return 0, err
		case reply.Admission == meta.Admitted:
			return reply.BrokerEpoch, reply.Outcome.Err()
		case reply.Admission == meta.Duplicate:
			return 0, fmt.Errorf("another running broker has node.id %d: %w", cfg.NodeID, kerr.DuplicateBrokerRegistration)
		}
		pause(c.ctx, delay)
	}
}

// applyImages hands the broker the newest image, again and again.
func (c *Client) applyImages() {
	id := c.opts.Config.NodeID
	becomeReady := sync.OnceFunc(func() { close(c.ready) })
	var image *meta.Image
	var epoch int64
	hasNews := func() bool {
		image, epoch = c.newest, c.epoch
		return epoch >= 0 && image.Version >= epoch && image.Version > c.applied
	}
	for c.state.await(c.ctx, hasNews) == nil && c.ctx.Err() == nil {
		self := image.Brokers[id]
		if self.Epoch != epoch {
			c.fail(fmt.Errorf("the broker at %s has taken over node.id %d: %w", self.ClientAddress, id, kerr.DuplicateBrokerRegistration))
			return
		}
		if err := c.opts.Apply(image, epoch); err != nil {
			c.fail(err)
			return
		}
		report := image.LogsWanted(id, c.opts.LogEnd)
		c.state.update(func() {
			if c.applied, c.owed = image.Version, nil; len(report.Logs) > 0 {
				c.owed = &report
			}
		})
		if !self.Fenced {
			becomeReady()
		}
	}
}

// reportLogs sends what the controller needs to recover partitions. Repeats do no harm.
func (c *Client) reportLogs() {
	var sent, owed *meta.ReportLogs
	for c.state.await(c.ctx, func() bool { owed = c.owed; return owed != nil && owed != sent }) == nil {
		if _, err := c.Submit(c.ctx, *owed); err == nil {
			sent = owed
		} else if !pause(c.ctx, tick) {
			return
		}
	}
}
