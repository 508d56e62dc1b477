package live

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/highwater-log/highwater/engine"
	"github.com/highwater-log/highwater/replica/config"
	"github.com/highwater-log/highwater/replica/internal/meta"
)

// Options configure a Manager.
type Options struct {
	Config config.Broker
	Store  *engine.Store
	Log    *slog.Logger
	Now    func() time.Time
	// NewLeader is called with the Fetcher for a broker that this one follows
	// for the first time. The caller connects it, for the Manager's lifetime.
	NewLeader func(*Fetcher)
	// Observe, unless nil, is told how long each stage of a write took.
	Observe func(Stage, time.Duration)
}

// Manager holds the replicas that the controller has placed on one broker.
type Manager struct {
	opts    Options
	view    atomic.Pointer[View]
	changes changeQueue
	stats   Stats

	applying sync.RWMutex       // Held while roles are ahead of the view.
	fetchers map[int32]*Fetcher // By leader. Only Apply uses it.

	feedsMu sync.Mutex
	feeds   []*Feed // One per follower. Replaced, never changed in place.
}

// NewManager returns a manager that holds nothing until the first Apply.
func NewManager(opts Options) *Manager {
	m := &Manager{opts: opts, fetchers: map[int32]*Fetcher{}}
	m.changes.ready = make(Signal, 1)
	m.view.Store(&View{Image: meta.Empty(), Config: opts.Config})
	return m
}

// View returns the metadata that was last applied.
func (m *Manager) View() *View { return m.view.Load() }

// Stats returns the manager's live counters.
func (m *Manager) Stats() *Stats { return &m.stats }

// Apply brings the broker's replicas in line with image. Calls must not overlap.
func (m *Manager) Apply(image *meta.Image, brokerEpoch int64) error {
	old := m.View()
	next := old.next(image, brokerEpoch, m.opts.Log)
	var out Outbox
	defer out.Flush()
	if err := m.removeObsolete(old, next, &out); err != nil {
		return err
	}
	if err := m.openMissing(next); err != nil {
		return err
	}
	m.publish(next, &out)
	for _, leader := range slices.Sorted(maps.Keys(m.fetchers)) {
		if f := m.fetchers[leader]; brokerEpoch != old.brokerEpoch {
			f.Restart()
		} else {
			f.signal()
		}
	}
	for _, f := range m.currentFeeds() {
		f.reconsider(&out)
	}
	return nil
}

// publish gives every replica its role in v, and makes v the present view.
func (m *Manager) publish(v *View, out *Outbox) {
	m.applying.Lock()
	defer m.applying.Unlock()
	for _, t := range v.sorted {
		for _, p := range t.partitions {
			if p != nil {
				p.assign(v, t, out)
				v.hosted = append(v.hosted, p)
			}
		}
	}
	m.view.Store(v)
}

func (m *Manager) removeObsolete(old, next *View, out *Outbox) error {
	var obsolete []engine.PartitionID
	if old.topics == nil {
		// Topics can have been deleted while the broker was down.
		obsolete = slices.DeleteFunc(m.opts.Store.Partitions(), next.places)
	}
	for _, p := range old.hosted {
		if next.byKey(p.key) != p {
			p.retire(out)
			obsolete = append(obsolete, p.id)
		}
	}
	if len(obsolete) == 0 {
		return nil
	}
	if err := m.opts.Store.Delete(obsolete...); err != nil {
		return fmt.Errorf("delete %d partitions: %w", len(obsolete), err)
	}
	return nil
}

// openMissing recovers or creates the logs that are new in v.
func (m *Manager) openMissing(v *View) error {
	var opening errgroup.Group
	opening.SetLimit(v.Config.RecoveryThreads)
	for _, t := range v.sorted {
		for index, p := range t.partitions {
			id := engine.PartitionID{Topic: t.Name, Index: int32(index)}
			if p != nil || !v.places(id) {
				continue
			}
			opening.Go(func() error {
				log, err := m.opts.Store.Open(id, t.ID, logConfig(t.Settings, v.Config))
				if err != nil {
					return err
				}
				t.partitions[index] = &Partition{manager: m, id: id, key: Key{t.ID, id.Index}, log: log}
				return nil
			})
		}
	}
	return opening.Wait()
}

// LogEnd implements meta.LogEndFunc.
func (m *Manager) LogEnd(topic string, index int32) (lastEpoch int32, endOffset int64) {
	p, err := m.View().Topic(topic).Partition(index)
	if err != nil {
		return -1, 0
	}
	return p.log.LastEpoch(), p.log.EndOffset()
}

func (m *Manager) fetcherFor(leader int32) *Fetcher {
	f := m.fetchers[leader]
	if f == nil {
		f = newFetcher(m, leader)
		m.fetchers[leader] = f
		m.opts.NewLeader(f)
	}
	return f
}

func logConfig(t *config.Topic, b config.Broker) engine.Config {
	cfg := engine.Config{
		SegmentBytes: t.SegmentBytes, SegmentAge: t.SegmentAge, SegmentJitter: t.SegmentJitter,
		IndexBytes: t.IndexBytes, IndexIntervalBytes: t.IndexIntervalBytes,
		FlushMessages: t.FlushMessages, FlushInterval: t.FlushInterval,
		RetentionAge: -1, RetentionBytes: -1,
		ProducerExpiry: b.ProducerIDExpiration,
	}
	if t.Compact { // The active segment is never cleaned.
		cfg.SegmentAge = min(cfg.SegmentAge, t.MaxCompactionLag)
	}
	if t.Delete {
		cfg.RetentionAge, cfg.RetentionBytes = t.RetentionAge, t.RetentionBytes
	}
	return cfg
}
