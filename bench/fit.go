package bench

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/highwater-log/highwater/bench/internal/scratch"
	"github.com/highwater-log/highwater/bench/internal/suite"
)

// checkFit refuses a plan that is too big for the machine, with flags that would make it fit.
func (e *Experiment) checkFit(v scratch.Volume) error {
	files := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // It fails only on a bad argument.
	have := suite.Resources{Disk: float64(v.Free), Memory: float64(describeMachine().MemoryBytes), Descriptors: float64(files.Cur), PartitionShare: 1}
	if have.Memory == 0 {
		have.Memory = math.Inf(1)
	}
	short := shortages(e.plan.Needs(), have, v.Dir)
	if len(short) == 0 {
		return nil
	}
	advice := "Lower duration, rate, max.bytes, backlog, topics, partitions, producers or consumers"
	if flags := e.scaleDown(have); len(flags) > 0 {
		advice = "These flags scale it down: --set " + strings.Join(flags, " --set ")
	}
	return fmt.Errorf("the run needs %s.\n%s", strings.Join(short, ";\n  and "), advice)
}

func shortages(need, have suite.Resources, dir string) (short []string) {
	bytes := func(n float64) string { return humanize.Bytes(uint64(min(n, 1<<62))) }
	if need.Disk > have.Disk {
		short = append(short, fmt.Sprintf("up to %s of free disk, and %s has %s (--data names another folder)", bytes(need.Disk), dir, bytes(have.Disk)))
	}
	if need.PartitionShare > have.PartitionShare {
		short = append(short, "more partitions than the brokers' max.partitions allows")
	}
	if need.Descriptors > have.Descriptors {
		short = append(short, fmt.Sprintf("about %.0f file descriptors in one process, and `ulimit -n` allows %.0f", need.Descriptors, have.Descriptors))
	}
	if need.Memory > have.Memory {
		short = append(short, fmt.Sprintf("up to %s of memory, and the machine has %s", bytes(need.Memory), bytes(have.Memory)))
	}
	return short
}

// scaleDown returns settings under which the experiment fits with room to spare,
// or nil. It plans again after each step, so what it returns is known to be valid.
func (e *Experiment) scaleDown(have suite.Resources) (flags []string) {
	if e.original != nil {
		return nil // A rerun takes no settings.
	}
	goal := suite.Resources{Disk: have.Disk / 2, Memory: have.Memory, Descriptors: have.Descriptors, PartitionShare: 1}
	if !e.plan.Needs().ShapeFits(goal) {
		goal.Memory, goal.Descriptors, goal.PartitionShare = have.Memory/2, have.Descriptors/4, 0.25
	}
	for plan := e.plan; ; {
		name, value, fits := nextStep(plan, goal)
		if fits {
			return flags
		} else if name == "" {
			return nil
		}
		flags = append(slices.DeleteFunc(flags, func(f string) bool { return strings.HasPrefix(f, name+"=") }), name+"="+value)
		smaller := &Experiment{options: e.options}
		smaller.options.Set = slices.Concat(e.options.Set, flags)
		if smaller.newPlan() != nil || largestOf(smaller.plan) == largestOf(plan) {
			return nil // The setting is swept or confined by a flag, which --set does not replace.
		}
		plan = smaller.plan
	}
}

// largest is the greatest value that each setting of size has in a plan.
type largest struct {
	topics, partitions, producers, consumers, subscriptions float64
	rate, backlog, maxBytes                                 float64
	duration, warmup                                        time.Duration
}

func largestOf(plan *suite.Plan) (l largest) {
	for _, c := range plan.Configs {
		s := c.Spec(0)
		l.topics, l.partitions = max(l.topics, float64(c.Topics)), max(l.partitions, float64(c.Partitions))
		l.producers, l.consumers = max(l.producers, float64(s.Producers)), max(l.consumers, float64(s.Consumers))
		l.subscriptions, l.rate = max(l.subscriptions, float64(s.Subscriptions)), max(l.rate, s.Rate)
		l.backlog, l.duration, l.warmup = max(l.backlog, float64(s.Backlog)), max(l.duration, s.Duration), max(l.warmup, s.Warmup)
		if s.Rate == 0 {
			l.maxBytes = max(l.maxBytes, float64(s.MaxBytes))
		}
	}
	return l
}

// nextStep chooses the setting to lower: first the shape, then the time, and the rate last.
// The name is empty if nothing can be lowered.
func nextStep(plan *suite.Plan, goal suite.Resources) (name, value string, fits bool) {
	const shortDuration, shortWarmup = 30 * time.Second, 5 * time.Second
	need, l := plan.Needs(), largestOf(plan)
	switch {
	case need.PartitionShare > goal.PartitionShare:
		name, value = lowerGreatest(knob{"topics", l.topics}, knob{"partitions", l.partitions})
	case !need.ShapeFits(goal):
		name, value = lowerGreatest(knob{"topics", l.topics}, knob{"producers", l.producers}, knob{"consumers", l.consumers}, knob{"subscriptions", l.subscriptions})
		if name == "" || need.Descriptors > goal.Descriptors && l.partitions > l.topics*(l.producers+l.consumers) {
			name, value = lowerGreatest(knob{"partitions", l.partitions})
		}
	case need.Disk <= goal.Disk:
		fits = true
	case l.duration > shortDuration:
		name, value = "duration", shortDuration.String()
	case l.warmup > shortWarmup:
		name, value = "warmup", shortWarmup.String()
	default:
		paced := l.rate * (l.duration + l.warmup).Seconds() * float64(plan.Configs[0].Spec(0).RecordSize)
		if name, value = lowerGreatest(knob{"backlog", l.backlog}, knob{"max.bytes", l.maxBytes}); paced > max(l.backlog, l.maxBytes) {
			name, value = lowerGreatest(knob{"rate", l.rate})
		}
	}
	return name, value, fits
}

type knob struct {
	name  string
	value float64
}

// lowerGreatest takes the greatest knob to the next lower of 1, 2, 5, 10, 20 and so on.
func lowerGreatest(knobs ...knob) (name, value string) {
	greatest := slices.MaxFunc(knobs, func(a, b knob) int { return int(a.value - b.value) })
	for power := 1.0; power < greatest.value; power *= 10 {
		for _, step := range []float64{power, 2 * power, 5 * power} {
			if step < greatest.value {
				name, value = greatest.name, strconv.FormatFloat(step, 'f', -1, 64)
			}
		}
	}
	return name, value
}
