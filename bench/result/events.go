package result

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/highwater-log/highwater/bench/internal/durable"
	"github.com/highwater-log/highwater/bench/internal/sheet"
)

const (
	faultsFile   = "faults.csv"
	replicasFile = "replicas.csv"
)

// Events is what happened to the cluster in a trial. Times count from the window's start.
type Events struct {
	Faults   []Fault
	Replicas []ReplicaState // of partition 0, an entry for each change
}

// Fault is a fault as it fired.
type Fault struct {
	At    time.Duration
	Until time.Duration // when one that lasts ended; otherwise 0
	What  string        // as in the schedule: "kill leader"
	Nodes []int32       // whom it struck
}

// ReplicaState is who led a partition and who was in sync, from a moment on.
type ReplicaState struct {
	At     time.Duration
	Leader int32 // -1 if there was none
	InSync []int32
}

func (e Events) write(dir string) error {
	nanoseconds := func(d time.Duration) string { return strconv.FormatInt(int64(d), 10) }
	faults := [][]string{{"at_ns", "until_ns", "fault", "nodes"}}
	for _, f := range e.Faults {
		until := ""
		if f.Until != 0 {
			until = nanoseconds(f.Until)
		}
		faults = append(faults, []string{nanoseconds(f.At), until, f.What, joinIDs(f.Nodes)})
	}
	replicas := [][]string{{"at_ns", "leader", "in_sync"}}
	for _, r := range e.Replicas {
		replicas = append(replicas, []string{nanoseconds(r.At), strconv.Itoa(int(r.Leader)), joinIDs(r.InSync)})
	}
	for name, rows := range map[string][][]string{faultsFile: faults, replicasFile: replicas} {
		if len(rows) == 1 {
			continue
		}
		if err := durable.Replace(dir, name, sheet.Encode(rows...)); err != nil {
			return err
		}
	}
	return nil
}

// read takes a file that is absent for one without events.
func (e *Events) read(folder fs.FS, dir string) error {
	for _, file := range []struct {
		name string
		add  func(*row) error
	}{{faultsFile, e.addFault}, {replicasFile, e.addReplicaState}} {
		if err := readCSV(folder, file.name, file.add); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return damaged(filepath.Join(dir, file.name), err)
		}
	}
	return nil
}

func (e *Events) addFault(cells *row) error {
	f := Fault{At: time.Duration(cells.integer("at_ns")), What: cells.text("fault"), Nodes: cells.ids("nodes")}
	if cells.has("until_ns") {
		f.Until = time.Duration(cells.integer("until_ns"))
	}
	e.Faults = append(e.Faults, f)
	return cells.err
}

func (e *Events) addReplicaState(cells *row) error {
	e.Replicas = append(e.Replicas, ReplicaState{
		At: time.Duration(cells.integer("at_ns")), Leader: int32(cells.integer("leader")), InSync: cells.ids("in_sync"),
	})
	return cells.err
}

func joinIDs(ids []int32) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(int(id))
	}
	return strings.Join(texts, " ")
}

func (r *row) ids(column string) (ids []int32) {
	for word := range strings.FieldsSeq(r.text(column)) {
		id, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			r.fail("%s: %.40q is not a node's id", column, word)
		}
		ids = append(ids, int32(id))
	}
	return ids
}
