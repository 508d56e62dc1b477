package live

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/highwater-log/highwater/replica/internal/isr"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// changeQueue holds ISR changes until the next request to the controller. A
// partition adds at most one for each of its partition epochs.
type changeQueue struct {
	mu      sync.Mutex
	changes []meta.ISRChange
	ready   Signal
}

func (p *Partition) propose(now time.Time) {
	change, ok := p.leader.Propose(now)
	if !ok {
		return
	}
	request := meta.ISRChange{
		Topic: p.id.Topic, TopicID: p.key.Topic, Partition: p.id.Index,
		LeaderEpoch: p.role.Load().LeaderEpoch, PartitionEpoch: change.PartitionEpoch, Abandoned: change.Abandoned,
	}
	for _, member := range change.ISR {
		request.ISR = append(request.ISR, meta.Member(member))
	}
	queue := &p.manager.changes
	queue.mu.Lock()
	defer queue.mu.Unlock()
	queue.changes = append(queue.changes, request)
	queue.ready.Changed()
}

// ISRChangesReady receives when TakeISRChanges may have something.
func (m *Manager) ISRChangesReady() <-chan struct{} { return m.changes.ready }

// TakeISRChanges returns the changes that leaders want. The caller submits them,
// and passes whatever comes of it to ISRChangesAnswered.
func (m *Manager) TakeISRChanges() (meta.AlterISR, bool) {
	m.applying.RLock() // So that the view knows every partition that has proposed.
	defer m.applying.RUnlock()
	view := m.View()
	m.changes.mu.Lock()
	defer m.changes.mu.Unlock()
	request := meta.AlterISR{Broker: view.Config.NodeID, BrokerEpoch: view.brokerEpoch, Changes: m.changes.changes}
	m.changes.changes = nil
	return request, len(request.Changes) > 0
}

// ISRChangesAnswered takes the controller's outcomes, or none if they are
// unknown. Changes that must be tried again are proposed by the next Tick.
func (m *Manager) ISRChangesAnswered(request meta.AlterISR, outcomes []meta.Outcome) {
	view := m.View()
	for i, change := range request.Changes {
		answer := isr.Lost
		if len(outcomes) == len(request.Changes) {
			answer = answerOf(outcomes[i].Code)
		}
		p := view.byKey(Key{change.TopicID, change.Partition})
		if p == nil {
			continue
		}
		p.mu.Lock()
		if p.role.Load().leadsAt(change.LeaderEpoch) {
			p.leader.Answered(change.PartitionEpoch, answer)
		}
		p.mu.Unlock()
	}
}

func answerOf(code int16) isr.Answer {
	switch code {
	case 0, kerr.FencedLeaderEpoch.Code, kerr.InvalidUpdateVersion.Code:
		return isr.AwaitMetadata
	case kerr.IneligibleReplica.Code:
		return isr.Refused
	}
	return isr.Lost
}
