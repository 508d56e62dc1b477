// Package verify reconciles what a producer was told with what readers found.
//
// It works on lanes. A lane is the records that one producer sends to one
// partition, numbered from 0 in the order of sending. Nothing here is safe for
// concurrent use.
package verify

// Ledger is the producer's side of a lane. The zero value is empty.
type Ledger struct {
	sent          int64
	acked, failed set
}

// Issue numbers the next n records and returns the first number.
func (l *Ledger) Issue(n int64) (first int64) {
	first = l.sent
	l.sent += n
	return first
}

// Ack notes that the cluster acknowledged n records from first.
func (l *Ledger) Ack(first, n int64) { l.acked.add(span{first, first + n}) }

// Fail notes that the cluster refused n records from first. A record that is
// neither acknowledged nor refused has an unknown outcome.
func (l *Ledger) Fail(first, n int64) { l.failed.add(span{first, first + n}) }

// Sent is how many records have been issued.
func (l *Ledger) Sent() int64 { return l.sent }

// Unrefused is how many records may have reached the log.
func (l *Ledger) Unrefused() int64 { return l.sent - l.failed.size() }

// Trace is what one reader found of a lane. The zero value is empty.
type Trace struct {
	seen                  set
	duplicated, reordered int64
}

// Observe notes n records from first, which come next in the log.
func (t *Trace) Observe(first, n int64) {
	behind := overlap(span{first, first + n}, span{0, t.seen.end()})
	copies := t.seen.add(span{first, first + n})
	t.duplicated += copies
	t.reordered += behind - copies
}

// Counts accounts for the records of one or more lanes: Sent = Acked + Failed + Unknown.
type Counts struct {
	Sent    int64
	Acked   int64 // with acks=0 there is no such figure, and records written to the socket are Unknown
	Failed  int64 // refused, or never written
	Unknown int64 // sent, and the outcome never learnt

	Received   int64 // distinct records per subscription, summed
	Stored     int64 // distinct records in the final log
	Lost       int64 // acknowledged (with acks=0, sent) and absent from the final log
	Duplicated int64 // extra copies in the final log
	Reordered  int64 // first stored after a later record of the same lane
	Vanished   int64 // read by a consumer and absent from the final log
	Invented   int64 // in the final log and never sent
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Sent += other.Sent
	c.Acked += other.Acked
	c.Failed += other.Failed
	c.Unknown += other.Unknown
	c.Received += other.Received
	c.Stored += other.Stored
	c.Lost += other.Lost
	c.Duplicated += other.Duplicated
	c.Reordered += other.Reordered
	c.Vanished += other.Vanished
	c.Invented += other.Invented
}

// Lane is all the evidence about one lane.
type Lane struct {
	Ledger        *Ledger
	Subscriptions []*Trace // what each read during the trial
	FinalLog      *Trace
	// Unacknowledged is acks=0, where a record that was sent and not refused is expected in the log.
	Unacknowledged bool
}

// Reconcile accounts for every record of the lane.
func (l Lane) Reconcile() Counts {
	stored, sent := l.FinalLog.seen, set{{0, l.Ledger.sent}}
	c := Counts{
		Sent: l.Ledger.sent, Acked: l.Ledger.acked.size(), Failed: l.Ledger.failed.size(),
		Stored: stored.size(), Invented: stored.without(sent),
		Lost:       l.Ledger.acked.without(stored),
		Duplicated: l.FinalLog.duplicated, Reordered: l.FinalLog.reordered,
	}
	c.Unknown = c.Sent - c.Acked - c.Failed
	if l.Unacknowledged {
		c.Lost = sent.without(stored) - l.Ledger.failed.without(stored)
	}
	var read set
	for _, trace := range l.Subscriptions {
		c.Received += trace.seen.size()
		for _, s := range trace.seen {
			read.add(s)
		}
	}
	c.Vanished = read.without(stored)
	return c
}
