package fault

import (
	"errors"
	"fmt"
	"slices"
)

// Partition is who holds a partition.
type Partition struct {
	Leader           int32 // negative if there is none
	Replicas, InSync []int32
}

// View is the cluster at the moment when a fault fires.
type View struct {
	Nodes      []int32
	Down       []int32
	Disturbed  []int32 // under a fault that lasts
	Controller int32   // the active one; 0 if none is known
	Partition          // partition 0
}

// Resolve returns the nodes that the fault strikes, or why it cannot be applied.
func (f Fault) Resolve(v View) ([]int32, error) {
	named, err := f.name(v)
	if err != nil {
		return nil, err
	}
	isDown := func(id int32) bool { return slices.Contains(v.Down, id) }
	switch {
	case f.Verb == Restart:
		down := filter(named, isDown)
		if f.Subject == Node && len(down) == 0 {
			return nil, fmt.Errorf("node %d is not down", f.Node)
		}
		return down, nil
	case f.Verb.needsProcess() || f.Subject == Leader:
		up := filter(named, func(id int32) bool { return !isDown(id) })
		if len(up) == 0 && len(named) == 1 {
			return nil, fmt.Errorf("node %d is already down", named[0])
		} else if len(up) == 0 {
			return nil, errors.New("those nodes are already down")
		}
		return up, nil
	}
	return named, nil
}

// name returns the nodes that the subject stands for, up or down.
func (f Fault) name(v View) ([]int32, error) {
	switch {
	case f.Verb == Heal:
		return v.Disturbed, nil
	case f.Subject == "" || f.Subject == All:
		return v.Nodes, nil
	case f.Subject == Node:
		return []int32{f.Node}, nil
	case f.Subject == Controller && v.Controller == 0:
		return nil, errors.New("no controller is active")
	case f.Subject == Controller:
		return []int32{v.Controller}, nil
	case v.Leader < 0:
		return nil, errors.New("partition 0 has no leader")
	case f.Subject == Leader:
		return []int32{v.Leader}, nil
	}
	followers := filter(v.Replicas, func(id int32) bool { return id != v.Leader })
	if len(followers) == 0 {
		return nil, errors.New("partition 0 has no follower")
	}
	if f.Subject == Follower {
		return []int32{slices.MinFunc(followers, func(a, b int32) int { return v.ailment(a) - v.ailment(b) })}, nil
	}
	return followers, nil
}

// ailment ranks followers, so that a second fault on "follower" finds another one.
func (v View) ailment(id int32) int {
	switch {
	case slices.Contains(v.Down, id):
		return 3
	case slices.Contains(v.Disturbed, id):
		return 2
	case !slices.Contains(v.InSync, id):
		return 1
	}
	return 0
}

func filter(ids []int32, keep func(int32) bool) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return !keep(id) })
}
