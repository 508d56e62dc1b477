// Package flame merges CPU profiles, and presents them as their top functions,
// as a flame graph, and as the difference between two.
package flame

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/google/pprof/profile"
)

// Profile is the sum of some CPU profiles. The zero value is empty.
type Profile struct{ merged *profile.Profile }

// Add merges in a CPU profile in pprof's format.
func (p *Profile) Add(data []byte) error {
	next, err := profile.ParseData(data)
	if err != nil {
		return err
	}
	if n := len(next.SampleType); n == 0 || next.SampleType[n-1].Unit != "nanoseconds" || next.PeriodType == nil {
		return errors.New("not a CPU profile")
	}
	if p.merged != nil {
		if next, err = profile.Merge([]*profile.Profile{p.merged, next}); err != nil {
			return err
		}
	}
	p.merged = next
	return nil
}

// systemCallEntry matches the frames that every system call passes through.
// Without them, the kernel's time falls to read, pwrite or sendfile by name.
var systemCallEntry = regexp.MustCompile(`\.(Raw)?Syscall6?$`)

// stacks yields each sample's functions, the outermost first, and its CPU time.
func (p *Profile) stacks(yield func([]string, time.Duration) bool) {
	if p.merged == nil {
		return
	}
	for _, sample := range p.merged.Sample {
		var stack []string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				if name := line.Function.Name; !systemCallEntry.MatchString(name) {
					stack = append(stack, name)
				}
			}
		}
		if len(stack) == 0 {
			stack = []string{"unknown"}
		}
		slices.Reverse(stack)
		if cpu := time.Duration(sample.Value[len(sample.Value)-1]); cpu > 0 && !yield(stack, cpu) {
			return
		}
	}
}

// Total is the CPU time that was sampled.
func (p *Profile) Total() (total time.Duration) {
	for _, cpu := range p.stacks {
		total += cpu
	}
	return total
}

// Function is where time went, as shares of the profile's total.
type Function struct {
	Name  string  // without the folders of its package
	Self  float64 // in its own code
	Total float64 // with all that it calls
}

func (p *Profile) functions() map[string]Function {
	self, within := map[string]time.Duration{}, map[string]time.Duration{}
	for stack, cpu := range p.stacks {
		self[stack[len(stack)-1]] += cpu
		slices.Sort(stack)
		for _, name := range slices.Compact(stack) { // A recursive function counts once.
			within[name] += cpu
		}
	}
	functions, total := map[string]Function{}, float64(p.Total())
	for name, cpu := range within {
		functions[name] = Function{shortName(name), float64(self[name]) / total, float64(cpu) / total}
	}
	return functions
}

// Top lists up to n functions, those with the most time in their own code.
func (p *Profile) Top(n int) []Function {
	var top []Function
	functions := p.functions()
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		if f := functions[name]; f.Self > 0 {
			top = append(top, f)
		}
	}
	slices.SortStableFunc(top, func(a, b Function) int { return cmp.Compare(b.Self, a.Self) })
	return top[:min(n, len(top))]
}

// Shift is a function's own share of the time in two profiles.
type Shift struct {
	Name          string
	Before, After float64
}

// Difference lists up to n functions, those whose share changed most.
func Difference(before, after *Profile, n int) []Shift {
	a, b := before.functions(), after.functions()
	either := maps.Clone(a)
	maps.Copy(either, b)
	var shifts []Shift
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if a[name].Self != b[name].Self {
			shifts = append(shifts, Shift{either[name].Name, a[name].Self, b[name].Self})
		}
	}
	slices.SortStableFunc(shifts, func(x, y Shift) int { return cmp.Compare(math.Abs(y.After-y.Before), math.Abs(x.After-x.Before)) })
	return shifts[:min(n, len(shifts))]
}

// shortName drops a package's folders and a function's type arguments.
func shortName(name string) string { return path.Base(typeArguments.ReplaceAllString(name, "")) }

var typeArguments = regexp.MustCompile(`\[.*\]`)
