package live

import "slices"

// Outbox collects what a burst of work owes to producers and followers, so that
// it is sent outside every lock, and in one write per connection. The zero value
// is ready, and may be reused after Flush.
type Outbox struct {
	answers  []answer
	touched  []*cursor // Their partitions have changed.
	feeds    []*Feed
	unsynced []*Partition
	flushers []Flusher
}

type answer struct {
	waiter     Waiter
	baseOffset int64
	err        error
	// awaitsSync is the partition whose sync decides the answer, if any.
	awaitsSync *Partition
}

func (o *Outbox) answer(w Waiter, baseOffset int64, err error) {
	o.answers = append(o.answers, answer{waiter: w, baseOffset: baseOffset, err: err})
}

func (o *Outbox) answerOnceSynced(w Waiter, baseOffset int64, p *Partition) {
	o.answers = append(o.answers, answer{waiter: w, baseOffset: baseOffset, awaitsSync: p})
}

func (o *Outbox) touch(cursors []*cursor) { o.touched = append(o.touched, cursors...) }

func (o *Outbox) wake(f *Feed) {
	if !slices.Contains(o.feeds, f) {
		o.feeds = append(o.feeds, f)
	}
}

// Flush does everything that was collected. It waits for the disk if
// flush.messages says so, but never for the network.
func (o *Outbox) Flush() {
	if len(o.unsynced) > 0 {
		o.feedFollowers() // Their syncs overlap with the leader's.
		o.sync()
	}
	o.deliverAnswers()
	o.feedFollowers()
}

func (o *Outbox) sync() {
	for _, p := range o.unsynced {
		err := p.settle(o)
		if err == nil {
			continue
		}
		for i := range o.answers {
			if a := &o.answers[i]; a.awaitsSync == p {
				a.baseOffset, a.err = -1, err
			}
		}
	}
	o.unsynced = emptied(o.unsynced)
}

func (o *Outbox) deliverAnswers() {
	for _, a := range o.answers {
		f := a.waiter.Answer(a.baseOffset, a.err)
		if last := len(o.flushers) - 1; f != nil && (last < 0 || o.flushers[last] != f) {
			o.flushers = append(o.flushers, f)
		}
	}
	for _, f := range o.flushers {
		f.Flush()
	}
	o.answers, o.flushers = emptied(o.answers), emptied(o.flushers)
}

func (o *Outbox) feedFollowers() {
	for _, c := range o.touched {
		c.feed.touch(c)
		o.wake(c.feed)
	}
	for _, f := range o.feeds {
		f.send(whenUrgent)
	}
	o.touched, o.feeds = emptied(o.touched), emptied(o.feeds)
}

// emptied keeps a slice's capacity, but nothing that it pointed to.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
