package controller

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

// stateMachine is meta as Raft sees it. Raft calls it from one goroutine.
type stateMachine struct {
	image   *meta.Image
	publish func(*meta.Image)
}

// applied is what a log entry did.
type applied struct {
	before, after *meta.Image
	result        meta.Result
}

func (m *stateMachine) Apply(entry *raft.Log) any {
	var e envelope
	var command meta.Command
	err := json.Unmarshal(entry.Data, &e)
	if err == nil {
		command, err = e.open()
	}
	if err != nil {
		// Only commands that the leader has decoded are logged. To skip one would be to diverge.
		panic(fmt.Sprintf("entry %d of the controller's log is damaged, or from a newer release: %v", entry.Index, err))
	}
	a := applied{before: m.image}
	if a.after, a.result = meta.Apply(m.image, command); a.after != a.before {
		m.image = a.after
		m.publish(m.image)
	}
	return a
}

func (m *stateMachine) Snapshot() (raft.FSMSnapshot, error) { return snapshot{m.image}, nil }

func (m *stateMachine) Restore(r io.ReadCloser) error {
	image := meta.Empty()
	if err := json.NewDecoder(r).Decode(image); err != nil {
		return fmt.Errorf("controller snapshot: %w", err)
	}
	m.image = image
	m.publish(image)
	return nil
}

type snapshot struct{ image *meta.Image }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := json.NewEncoder(sink).Encode(s.image); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
