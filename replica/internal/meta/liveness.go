package meta

import "time"

// Liveness is what an active controller knows of the brokers beyond the image: when each was last
// heard, and what it has applied. It is not replicated. Each new controller makes its own, which
// gives every broker a full session. It is not safe for concurrent use.
type Liveness struct {
	timeout  time.Duration
	started  time.Time
	checked  time.Time
	sessions map[int32]*session
}

type session struct {
	epoch   int64
	heard   time.Time
	applied int64
	// rival is a process that wants this node id, and defended counts the heartbeats since it came.
	rival    [16]byte
	defended int
}

// NewLiveness starts the sessions of a controller that became active at now.
func NewLiveness(sessionTimeout time.Duration, now time.Time) *Liveness {
	return &Liveness{timeout: sessionTimeout, started: now, checked: now, sessions: map[int32]*session{}}
}

func (l *Liveness) session(b Broker) *session {
	s := l.sessions[b.ID]
	if s == nil || s.epoch != b.Epoch {
		s = &session{epoch: b.Epoch}
		if !b.Fenced {
			s.heard = l.started
		}
		l.sessions[b.ID] = s
	}
	return s
}

func (l *Liveness) expired(s *session, now time.Time) bool { return now.Sub(s.heard) > l.timeout }

// Heartbeat is a broker's sign of life.
type Heartbeat struct {
	Broker      int32
	BrokerEpoch int64
	Applied     int64 // the version of the last image that it applied
}

// Heard renews a session. The command, if not nil, unfences the broker.
func (l *Liveness) Heard(im *Image, h Heartbeat, now time.Time) (Command, Outcome) {
	b, o := im.registered(h.Broker, h.BrokerEpoch)
	if o.Code != 0 {
		return nil, o
	}
	s := l.session(b)
	s.heard, s.applied = now, max(s.applied, h.Applied)
	s.defended++
	if b.Fenced && !b.ShuttingDown && s.applied >= b.Epoch {
		return Unfence{Broker: b.ID, BrokerEpoch: b.Epoch}, o
	}
	return nil, o
}

// Expired returns the Fence for the brokers whose sessions have run out, or nil. Call it at least
// four times in each session timeout: a longer gap is taken for a pause of the controller itself,
// which could hear nobody, and does not count against the brokers.
func (l *Liveness) Expired(im *Image, now time.Time) Command {
	gap := now.Sub(l.checked)
	var silent []Member
	for _, id := range im.brokerIDs() {
		b := im.Brokers[id]
		s := l.session(b)
		if gap > l.timeout/3 && !s.heard.After(l.checked) {
			s.heard = s.heard.Add(gap)
		} else if gap > l.timeout/3 {
			s.heard = now
		}
		if !b.Fenced && l.expired(s, now) {
			silent = append(silent, Member{ID: id, BrokerEpoch: b.Epoch})
		}
	}
	l.checked = now
	if len(silent) == 0 {
		return nil
	}
	return Fence{Brokers: silent}
}

// Admission is the verdict on a registration.
type Admission int8

// The verdicts.
const (
	Admitted  Admission = iota
	Postponed           // the previous process may still be alive: ask again
	Duplicate           // the previous process is alive
)

// Admit decides whether r may replace the registration that its node id has.
// previousGone says that the previous process is known to have ended.
func (l *Liveness) Admit(im *Image, r Register, previousGone bool, now time.Time) Admission {
	b, known := im.Brokers[r.Broker]
	if !known || b.Incarnation == r.Incarnation || previousGone || (b.Fenced && b.ShuttingDown) || r.CleanEpoch == b.Epoch {
		return Admitted
	}
	s := l.session(b)
	if l.expired(s, now) {
		return Admitted
	}
	if s.rival != r.Incarnation {
		s.rival, s.defended = r.Incarnation, 0
	}
	// One heartbeat may have been on its way when the previous process died.
	if s.defended > 1 {
		return Duplicate
	}
	return Postponed
}

// AppliedEverywhere reports whether every unfenced broker has applied version.
func (l *Liveness) AppliedEverywhere(im *Image, version int64) bool {
	for _, b := range im.Brokers {
		if !b.Fenced && l.session(b).applied < version {
			return false
		}
	}
	return im.Version >= version
}

// ShutdownComplete reports whether a broker may be fenced and exit without clients missing it:
// it leads nothing, and every broker that they might ask knows so.
func (l *Liveness) ShutdownComplete(im *Image, broker int32) bool {
	b := im.Brokers[broker]
	return b.ShuttingDown && (b.Fenced || l.AppliedEverywhere(im, b.ShutdownVersion))
}
