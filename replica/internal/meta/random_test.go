package meta

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// history is a random life of t-0, with a model of how much of one log each replica holds.
type history struct {
	*cluster
	random    *rand.Rand
	minISR    int
	logs      [4]int64 // by broker id
	committed int64
}

func (h *history) step() Command {
	id, p := h.random.Int32N(3)+1, h.partition()
	switch h.random.IntN(9) {
	case 0:
		return Fence{Brokers: []Member{h.member(id)}}
	case 1:
		return BeginShutdown{Broker: id, BrokerEpoch: h.Brokers[id].Epoch}
	case 2:
		d := disk(h.random.IntN(3))
		switch d {
		case wiped:
			h.logs[id] = 0
		case crashed:
			h.logs[id] -= h.random.Int64N(min(h.logs[id], 2) + 1)
		case clean:
		}
		return h.registration(id, d)
	case 3, 4:
		return Unfence{Broker: id, BrokerEpoch: h.Brokers[id].Epoch}
	case 5:
		return h.logsOf(id)
	case 6:
		if name := fmt.Sprint("u", id); h.Topics[name] != nil {
			return DeleteTopic{Name: name}
		}
		return CreateTopic{Name: fmt.Sprint("u", id), Partitions: 2, ReplicationFactor: 2}
	}
	if p.Leader == NoLeader {
		return ElectLeaders{Partitions: h.Misled()}
	}
	if len(p.ISR) >= h.minISR {
		h.committed = h.logs[p.Leader] + 1
		for _, member := range p.ISR {
			h.logs[member] = h.committed
		}
	}
	if id != p.Leader && slices.Contains(p.ISR, id) {
		return h.proposal(without(p.ISR, id)...)
	}
	h.logs[id] = h.logs[p.Leader]
	return h.proposal(append(without(slices.Clone(p.ISR), id), id)...)
}

func (h *history) logsOf(id int32) ReportLogs {
	return h.LogsWanted(id, func(string, int32) (int32, int64) { return 0, h.logs[id] })
}

func encode(im *Image) string {
	text, _ := json.Marshal(im)
	return string(text)
}

// advance applies a command, and checks what must hold after any.
func (h *history) advance(command Command) {
	before, frozen := h.Image, encode(h.Image)
	h.try(command)
	twin, _ := Apply(before, command)
	patched, err := before.Patch(h.Since(before.Version - h.random.Int64N(5)))
	if after := encode(h.Image); err != nil || encode(before) != frozen || encode(twin) != after || encode(patched) != after {
		h.Fatalf("%+v changed the old image, is not deterministic, or has a wrong delta (%v)", command, err)
	}
	old, p := before.Topics["t"].Partitions[0], h.partition()
	switch {
	case hasDuplicates(slices.Concat(p.ISR, p.ELR, p.LastKnownELR)), len(filter(p.ISR, h.Active)) != len(p.ISR),
		slices.Contains(p.ISR, p.Leader) == (p.Leader == NoLeader), (p.Leader != old.Leader) != (p.LeaderEpoch > old.LeaderEpoch):
		h.Fatalf("%+v turned %+v into %+v", command, old, p)
	case p.Leader == NoLeader || p.Leader == old.Leader:
	case h.logs[p.Leader] >= h.committed:
	case !p.Unclean, slices.ContainsFunc(old.LastKnownELR, func(id int32) bool { return h.logs[id] >= h.committed }):
		h.Fatalf("%+v was elected from %+v with logs %v and %d committed", p, old, h.logs[1:], h.committed)
	default:
		h.committed = h.logs[p.Leader]
	}
}

func TestRandomHistoriesLoseNothingUnannouncedAndRecover(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			minISR := int(seed%3) + 1
			h := &history{cluster: newPartition(t, minISR), random: rand.New(rand.NewPCG(seed, 0)), minISR: minISR}
			for range 100 {
				h.advance(h.step())
			}
			for id := int32(1); id <= 3; id++ {
				h.advance(h.registration(id, crashed))
				h.advance(Unfence{Broker: id, BrokerEpoch: h.Brokers[id].Epoch})
			}
			for id := int32(1); id <= 3; id++ {
				h.advance(h.logsOf(id))
			}
			if p := h.partition(); p.Leader == NoLeader {
				t.Fatalf("every broker is back, and %+v is offline", p)
			}
		})
	}
}
