// Package fault holds the decisions about faults: what a schedule says, which
// nodes a fault strikes, and which losses the settings then allow. It touches
// no process. docs/faults.md is its manual.
package fault

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Verb is what a fault does.
type Verb string

// The verbs.
const (
	Kill      Verb = "kill"
	Stop      Verb = "stop"
	Restart   Verb = "restart"
	Wipe      Verb = "wipe"
	PowerLoss Verb = "power-loss"
	Pause     Verb = "pause"
	Stutter   Verb = "stutter"
	Delay     Verb = "delay"
	Isolate   Verb = "isolate"
	Heal      Verb = "heal"
)

var verbs = []Verb{Kill, Stop, Restart, Wipe, PowerLoss, Pause, Stutter, Delay, Isolate, Heal}

// Lasts reports whether the verb's effect goes on until its time is up or it is healed.
func (v Verb) Lasts() bool { return v == Pause || v == Stutter || v.ActsOnLinks() }

// ActsOnLinks reports whether the verb needs control of the traffic between nodes.
func (v Verb) ActsOnLinks() bool { return v == Delay || v == Isolate }

// needsProcess reports whether the verb means nothing for a node that is down.
func (v Verb) needsProcess() bool { return v == Kill || v == Stop || v == Pause || v == Stutter }

// Subject is whom a fault strikes. It is resolved when the fault fires.
type Subject string

// The subjects. The first three are those of partition 0.
const (
	Leader     Subject = "leader"
	Follower   Subject = "follower"
	Followers  Subject = "followers"
	Controller Subject = "controller"
	All        Subject = "all"
	Node       Subject = "node"
)

var subjects = []Subject{Leader, Follower, Followers, Controller, All, Node}

// Fault is one entry of a schedule.
type Fault struct {
	At      time.Duration // from the end of the warm-up
	Verb    Verb
	Subject Subject // empty for heal, and for a restart of every node that is down
	Node    int32   // if the subject is Node

	Length time.Duration // of a delay, or of each stop of a stutter
	Every  time.Duration // a stutter's period
	For    time.Duration // how long it lasts; 0 is until it is healed
}

// What is the fault as it is written, without its time.
func (f Fault) What() string {
	text := strings.TrimSpace(string(f.Verb) + " " + string(f.Subject))
	if f.Subject == Node {
		text += fmt.Sprint(" ", f.Node)
	}
	if f.Length > 0 {
		text += " " + spell(f.Length)
	}
	if f.Every > 0 {
		text += " every " + spell(f.Every)
	}
	if f.For > 0 {
		text += " for " + spell(f.For)
	}
	return text
}

func (f Fault) String() string { return spell(f.At) + ": " + f.What() }

func spell(d time.Duration) string { return strings.Replace(d.String(), "µ", "u", 1) }

// Schedule is the faults of a trial, in the order in which they fire.
type Schedule []Fault

// None is how an empty schedule is written.
const None = "none"

func (s Schedule) String() string {
	if len(s) == 0 {
		return None
	}
	texts := make([]string, len(s))
	for i, f := range s {
		texts[i] = f.String()
	}
	return strings.Join(texts, "; ")
}

// ActsOnLinks reports whether any fault needs control of the traffic between nodes.
func (s Schedule) ActsOnLinks() bool {
	return slices.ContainsFunc(s, func(f Fault) bool { return f.Verb.ActsOnLinks() })
}

// CutsPower reports whether the nodes must keep track of what they have synced.
func (s Schedule) CutsPower() bool {
	return slices.ContainsFunc(s, func(f Fault) bool { return f.Verb == PowerLoss })
}

// EndsProcesses reports whether some node will have to be started again.
func (s Schedule) EndsProcesses() bool {
	return slices.ContainsFunc(s, func(f Fault) bool { return slices.Contains([]Verb{Kill, Stop, Wipe, PowerLoss}, f.Verb) })
}

// Stage is what a schedule is played on.
type Stage struct {
	Nodes, Replicas int
	Window          time.Duration
	Kafka           bool
}

// Check names the first fault that could never be applied on the stage.
func (s Schedule) Check(stage Stage) error {
	for _, f := range s {
		var reason string
		switch {
		case f.At >= stage.Window:
			reason = fmt.Sprintf("it would fire after the window, since duration=%v", stage.Window)
		case stage.Kafka && (f.Verb.ActsOnLinks() || f.Verb == PowerLoss):
			reason = fmt.Sprintf("%s works only on highwater, and target=kafka", f.Verb)
		case int(f.Node) > stage.Nodes:
			reason = fmt.Sprintf("the nodes are numbered from 1 to %d", stage.Nodes)
		case stage.Replicas == 1 && (f.Subject == Follower || f.Subject == Followers):
			reason = "there is no follower with replication.factor=1"
		default:
			continue
		}
		return fmt.Errorf("%q: %s", f, reason)
	}
	return nil
}
