package group

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/highwater-log/highwater/engine/record"
	"github.com/highwater-log/highwater/replica/config"
)

const (
	delay, session, rebalance = 3 * time.Second, 10 * time.Second, 30 * time.Second
	commitTimeout, retention  = 5 * time.Second, time.Hour
)

// rig is a shard's host, with a log in memory whose offsets count batches.
type rig struct {
	*Shard
	t             *testing.T
	now           time.Time
	usage         Usage
	log           []record.Batch
	highWatermark int64
	refusal       error
	topics        map[string][16]byte
	ids           int
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: time.UnixMilli(1e12), topics: map[string][16]byte{"t": {1}, "u": {2}}}
	r.usage.MaxGroups, r.usage.MaxBytes = 4, 1<<20
	r.Shard = r.load(r.log, &r.usage)
	return r
}

func (r *rig) load(log []record.Batch, usage *Usage) *Shard {
	s := NewShard(config.Groups{
		InitialRebalanceDelay: delay, MinSessionTimeout: time.Second, MaxSessionTimeout: 100 * time.Hour,
		OffsetsRetention: retention, CommitTimeout: commitTimeout, MaxSize: 4, MaxMetadataBytes: 100,
	}, r, usage)
	for _, batch := range log {
		r.want(s.Replay(batch), nil)
	}
	s.Start(r.now)
	return s
}

func (r *rig) failOver() {
	r.Close(r.now)
	r.Shard, r.highWatermark = r.load(r.log, &r.usage), int64(len(r.log))
}

func (r *rig) Append(batch record.Batch) (int64, error) {
	if len(batch) > r.MaxBatchBytes() {
		r.t.Fatalf("a batch of %d bytes", len(batch))
	}
	if r.refusal == nil {
		r.log = append(r.log, batch)
	}
	return int64(len(r.log)), r.refusal
}

func (r *rig) MaxBatchBytes() int { return 1000 }

func (r *rig) Topic(name string) ([16]byte, int) {
	if id, ok := r.topics[name]; ok {
		return id, 1000
	}
	return [16]byte{}, 0
}

func (r *rig) Unique() string {
	r.ids++
	return fmt.Sprint(r.ids)
}

// pass wakes the shard only when it asks to be woken.
func (r *rig) pass(d time.Duration) {
	end := r.now.Add(d)
	for due := r.Due(); reached(due, end); due = r.Due() {
		if due.After(r.now) {
			r.now = due
		}
		r.Advance(r.highWatermark, r.now)
	}
	r.now = end
}

func (r *rig) replicate() {
	r.highWatermark = int64(len(r.log))
	r.Advance(r.highWatermark, r.now)
}

var errUnanswered = errors.New("no answer yet")

type answer[T any] struct {
	value T
	err   error
}

func expect[T any](r *rig) (*answer[T], func(T, error)) {
	a := &answer[T]{err: errUnanswered}
	return a, func(value T, err error) {
		if !errors.Is(a.err, errUnanswered) {
			r.t.Fatalf("answered %v after %v", err, a.err)
		}
		a.value, a.err = value, err
	}
}

func (r *rig) want(got, want error) {
	r.t.Helper()
	if !errors.Is(got, want) {
		r.t.Fatalf("got %v, want %v", got, want)
	}
}

// joinOf subscribes to topic t.
func joinOf(member string, protocols ...string) Join {
	req := Join{Group: "g", Member: member, ProtocolType: consumerProtocol, Profile: Profile{SessionTimeout: session, RebalanceTimeout: rebalance}}
	for _, name := range protocols {
		req.Protocols = append(req.Protocols, Protocol{name, (&kmsg.ConsumerMemberMetadata{Topics: []string{"t"}}).AppendTo(nil)})
	}
	return req
}

func (r *rig) join(req Join) *answer[Joined] {
	a, reply := expect[Joined](r)
	r.Join(req, r.now, reply)
	return a
}

func (j Joined) identity() Identity { return Identity{"g", j.Member, j.Generation} }

// sync assigns each member its own id.
func (r *rig) sync(j Joined) *answer[Synced] {
	req := Sync{Identity: j.identity(), Assignments: map[string][]byte{}}
	for _, m := range j.Members {
		req.Assignments[m.ID] = []byte(m.ID)
	}
	a, reply := expect[Synced](r)
	r.Sync(req, r.now, reply)
	return a
}

// pair makes a stable group of two.
func (r *rig) pair() (leader, follower Joined) {
	r.t.Helper()
	a, b := r.join(joinOf("", "range")), r.join(joinOf("", "range"))
	r.pass(2 * delay)
	first, second := r.sync(a.value), r.sync(b.value)
	r.replicate()
	r.want(errors.Join(first.err, second.err), nil)
	return a.value, b.value
}

var outsider = Identity{Group: "g", Generation: -1}

func (r *rig) commit(who Identity, offsets ...Offset) *answer[[]error] {
	a, reply := expect[[]error](r)
	r.Commit(Commit{Identity: who, Offsets: offsets}, r.now, func(errs []error) { reply(errs, errs[0]) })
	return a
}

func at(topic string, offset int64) Offset {
	return Offset{Partition: Partition{Topic: topic}, Offset: offset}
}

func (r *rig) wantOffset(topic string, want int64) {
	r.t.Helper()
	if got := r.Fetch("g", []Partition{{Topic: topic}})[0].Offset; got != want {
		r.t.Fatalf("%s is at %d, want %d", topic, got, want)
	}
}

func (r *rig) delete() *answer[bool] {
	a, reply := expect[bool](r)
	r.Delete("g", r.now, func(err error) { reply(true, err) })
	return a
}

func (r *rig) wantGone() {
	r.t.Helper()
	r.want(r.delete().err, kerr.GroupIDNotFound)
	if r.usage.Bytes() != 0 || !r.Due().IsZero() {
		r.t.Fatalf("an empty shard holds %d bytes and wakes at %v", r.usage.Bytes(), r.Due())
	}
}
