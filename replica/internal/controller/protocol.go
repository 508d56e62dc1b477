package controller

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/highwater-log/highwater/replica/internal/meta"
)

// The requests that a controller answers.
var (
	statusCall    = endpoint[struct{}, voterStatus]{"/status"}
	watchCall     = endpoint[watchRequest, watchReply]{"/watch"}
	registerCall  = endpoint[meta.Register, registerReply]{"/register"}
	heartbeatCall = endpoint[meta.Heartbeat, meta.Outcome]{"/heartbeat"}
	submitCall    = endpoint[envelope, meta.Result]{"/submit"}
	awaitCall     = endpoint[int64, struct{}]{"/await"} // until a version is applied everywhere
	shutdownCall  = endpoint[meta.BeginShutdown, meta.Outcome]{"/shutdown"}
)

// watchRequest is a long poll. It ends when the voter has news, or after watchHold.
type watchRequest struct {
	Incarnation [16]byte
	Term        uint64 // what this voter last replied
	Version     int64  // of the broker's newest image
}

type watchReply struct {
	Term  uint64 // in which this voter is the active controller, or 0 if it is not
	Delta *meta.Delta
}

type registerReply struct {
	Admission   meta.Admission
	Outcome     meta.Outcome
	BrokerEpoch int64
}

// envelope is a command on the wire and in the Raft log.
type envelope struct {
	Kind    string
	Command json.RawMessage
}

// commandKinds is part of the stored format: a name is never changed or reused.
var commandKinds = map[string]struct {
	typ        reflect.Type
	fromBroker bool // else only the controller may issue it
}{
	"activate":              {reflect.TypeFor[meta.Activate](), false},
	"register":              {reflect.TypeFor[meta.Register](), false},
	"unfence":               {reflect.TypeFor[meta.Unfence](), false},
	"fence":                 {reflect.TypeFor[meta.Fence](), false},
	"begin-shutdown":        {reflect.TypeFor[meta.BeginShutdown](), false},
	"create-topic":          {reflect.TypeFor[meta.CreateTopic](), true},
	"delete-topic":          {reflect.TypeFor[meta.DeleteTopic](), true},
	"create-partitions":     {reflect.TypeFor[meta.CreatePartitions](), true},
	"alter-config":          {reflect.TypeFor[meta.AlterConfig](), true},
	"alter-isr":             {reflect.TypeFor[meta.AlterISR](), true},
	"elect-leaders":         {reflect.TypeFor[meta.ElectLeaders](), true},
	"report-logs":           {reflect.TypeFor[meta.ReportLogs](), true},
	"allocate-producer-ids": {reflect.TypeFor[meta.AllocateProducerIDs](), true},
}

var errUnknownCommand = errors.New("unknown command")

func seal(c meta.Command) (envelope, error) {
	typ := reflect.Indirect(reflect.ValueOf(c)).Type()
	for name, kind := range commandKinds {
		if kind.typ == typ {
			body, err := json.Marshal(c)
			return envelope{Kind: name, Command: body}, err
		}
	}
	return envelope{}, fmt.Errorf("%w %T", errUnknownCommand, c)
}

func (e envelope) open() (meta.Command, error) {
	kind, ok := commandKinds[e.Kind]
	if !ok {
		return nil, fmt.Errorf("%w %q", errUnknownCommand, e.Kind)
	}
	c := reflect.New(kind.typ)
	if err := json.Unmarshal(e.Command, c.Interface()); err != nil {
		return nil, fmt.Errorf("command %s: %w", e.Kind, err)
	}
	return c.Elem().Interface().(meta.Command), nil
}
