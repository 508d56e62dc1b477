package controller

import (
	"context"
	"time"

	"github.com/highwater-log/highwater/replica/internal/meta"
	"github.com/highwater-log/highwater/replica/internal/peer"
)

// voter is a controller as a broker sees it.
type voter struct {
	*remote
	err error // of the last poll; under Client.state
}

// watch keeps a long poll at one voter.
func (c *Client) watch(v *voter) {
	request := watchRequest{Incarnation: c.incarnation}
	for delay := firstRetry; c.ctx.Err() == nil; {
		c.state.update(func() { request.Version = c.newest.Version })
		// A poll is silent while it is held, so an old error stands only until it is plainly held.
		held := time.AfterFunc(surveyGap, func() { c.state.update(func() { v.err = nil }) })
		reply, err := watchCall.call(c.ctx, v.remote, request)
		held.Stop()
		if err == nil && reply.Delta != nil {
			err = c.receive(reply.Delta)
		}
		if request.Term = reply.Term; err != nil {
			request.Term = 0
		}
		c.state.update(func() {
			v.err = err
			c.noteTerm(v, request.Term)
		})
		if err == nil {
			delay = firstRetry
		} else if pause(c.ctx, delay) {
			delay = min(2*delay, tick)
		}
	}
}

// receive takes in an image, unless a newer one is already here.
func (c *Client) receive(delta *meta.Delta) (err error) {
	c.state.update(func() {
		clusterID := c.opts.ClusterID
		if clusterID == "" {
			clusterID = c.newest.ClusterID
		}
		if err = delta.Image.CheckClusterID(clusterID).Err(); err != nil {
			c.fail(err)
			return
		}
		var next *meta.Image
		if next, err = c.newest.Patch(delta); err == nil {
			c.newest = next
		}
	})
	return err
}

// noteTerm records that v is active in term or, for 0, that it is not. A deposed voter may not
// know it yet, so the highest term wins.
func (c *Client) noteTerm(v *voter, term uint64) {
	current := c.active
	if current != nil && (term > current.term || (current.voter == v && term != current.term)) {
		current.end()
		c.active = nil
	}
	if c.active == nil && term > 0 {
		c.active = &tenure{voter: v, term: term}
		c.active.ctx, c.active.end = context.WithCancel(c.ctx)
	}
}

// awaitLostQuorum returns when it is no use waiting for a controller, or when ctx ends.
func (c *Client) awaitLostQuorum(ctx context.Context) {
	mostAreGone := func() bool {
		gone := 0
		for _, v := range c.voters {
			if peer.Refused(v.err) {
				gone++
			}
		}
		return 2*gone >= len(c.voters)
	}
	for c.state.await(ctx, func() bool { return c.active == nil || mostAreGone() }) == nil {
		var lost bool
		if !c.state.awaitFor(ctx, electionWait, func() bool { lost = mostAreGone(); return lost || c.active != nil }) || lost {
			return
		}
	}
}

func (c *Client) warnWithoutController() {
	found := func() bool { return c.active != nil }
	for c.state.await(c.ctx, func() bool { return !found() }) == nil {
		for limit := patience; !c.state.awaitFor(c.ctx, limit, found); limit = repeatWarning {
			if c.ctx.Err() != nil {
				return
			}
			c.opts.Log.Warn("no controller is active: partitions keep their leaders, and metadata cannot change", "errors", c.voterErrors())
		}
	}
}

func (c *Client) voterErrors() []string {
	c.state.Lock()
	defer c.state.Unlock()
	var errs []string
	for _, v := range c.voters {
		if v.err != nil {
			errs = append(errs, v.err.Error())
		}
	}
	return errs
}
