// Package progress shows how far a run is and how long it has left: as a bar
// on a terminal, and as a plain line for each trial anywhere else.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// Meter follows the trials of one run.
type Meter struct {
	out      io.Writer
	display  *mpb.Progress // nil unless on a terminal
	bar      *mpb.Bar
	trials   int
	estimate time.Duration // of all trials
	started  time.Time

	mu       sync.Mutex
	done     int
	credited time.Duration // the estimates of the trials that are done
	end      time.Time
	label    string
}

// Start begins to follow so many trials, which are estimated to take so long.
func Start(out io.Writer, trials int, estimate time.Duration) *Meter {
	now := time.Now()
	m := &Meter{out: out, trials: trials, estimate: estimate, started: now, end: now.Add(estimate)}
	if f, ok := out.(*os.File); ok && isatty.IsTerminal(f.Fd()) && os.Getenv("TERM") != "dumb" {
		// Drawing takes CPU from the trial, so it is rare.
		m.display = mpb.New(mpb.WithOutput(out), mpb.WithRefreshRate(500*time.Millisecond))
		m.bar = m.display.AddBar(int64(trials), mpb.BarWidth(22), mpb.BarRemoveOnComplete(),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return m.status() })))
		m.out = m.display
	}
	return m
}

// Begin announces the next trial.
func (m *Meter) Begin(label string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.label = label
}

// End counts the trial as done. It had been estimated to take so long.
func (m *Meter) End(estimate time.Duration, outcome string) {
	m.mu.Lock()
	m.done++
	m.credited += estimate
	m.end = time.Now().Add(timeLeft(time.Since(m.started), m.credited, m.estimate))
	m.mu.Unlock()
	if m.bar == nil {
		fmt.Fprintf(m.out, "%s: %s\n", m.status(), outcome)
	} else if m.done < m.trials {
		m.bar.Increment() // A bar that completes takes no more lines above it.
	}
}

// timeLeft scales what remains of the estimate by how wrong it has been so far,
// and trusts the estimate while little is done.
func timeLeft(elapsed, credited, estimate time.Duration) time.Duration {
	const benefitOfDoubt = 10 * time.Second
	return time.Duration(float64(estimate-credited) * float64(elapsed+benefitOfDoubt) / float64(credited+benefitOfDoubt))
}

func (m *Meter) status() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return fmt.Sprintf("%d/%d, %v left, %s", m.done, m.trials, max(0, time.Until(m.end)).Round(time.Second), m.label)
}

// Alert writes a line that stays on the screen. Elsewhere, End's line has said it already.
func (m *Meter) Alert(line string) {
	if m.bar != nil {
		fmt.Fprintln(m.out, line)
	}
}

// Log returns where to write other lines while the meter runs.
func (m *Meter) Log() io.Writer { return m.out }

// Stop takes the bar off the screen.
func (m *Meter) Stop() {
	if m.bar != nil {
		m.bar.Abort(true)
		m.display.Wait()
	}
}
