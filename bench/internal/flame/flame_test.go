package flame

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
)

// encode makes a profile with a sample of one second for each stack, which is written "caller;callee".
func encode(t *testing.T, stacks ...string) []byte {
	t.Helper()
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	p := &profile.Profile{SampleType: []*profile.ValueType{cpu}, PeriodType: cpu}
	for _, stack := range stacks {
		sample := &profile.Sample{Value: []int64{int64(time.Second)}}
		for _, name := range slices.Backward(strings.Split(stack, ";")) {
			id := uint64(len(p.Function) + 1)
			p.Function = append(p.Function, &profile.Function{ID: id, Name: name})
			p.Location = append(p.Location, &profile.Location{ID: id, Line: []profile.Line{{Function: p.Function[id-1]}}})
			sample.Location = append(sample.Location, p.Location[id-1])
		}
		p.Sample = append(p.Sample, sample)
	}
	var out bytes.Buffer
	if err := p.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func merge(t *testing.T, profiles ...[]byte) *Profile {
	t.Helper()
	var p Profile
	for _, data := range profiles {
		if err := p.Add(data); err != nil {
			t.Fatal(err)
		}
	}
	return &p
}

func TestTopFunctionsSumOverProfiles(t *testing.T) {
	p := merge(t, encode(t, "main;walk;walk;a/b.read[x/y.T]", "main;walk"), encode(t, "main;a/b.read[x/y.T]", "main;a/b.read[x/y.T]"))
	if diff := cmp.Diff([]Function{{"b.read", 0.75, 0.75}, {"walk", 0.25, 0.5}}, p.Top(5)); diff != "" || p.Total() != 4*time.Second {
		t.Errorf("of %v: %s", p.Total(), diff)
	}
}

func TestSystemCallsAreToldApart(t *testing.T) {
	p := merge(t, encode(t, "unix.pwrite;syscall.Syscall6;linux.Syscall6", "syscall.read;syscall.RawSyscall;linux.Syscall6"))
	if diff := cmp.Diff([]Function{{"syscall.read", 0.5, 0.5}, {"unix.pwrite", 0.5, 0.5}}, p.Top(5)); diff != "" {
		t.Error(diff)
	}
}

func TestDifferenceLeadsWithTheLargestShift(t *testing.T) {
	got := Difference(merge(t, encode(t, "copy", "copy", "same", "sum")), merge(t, encode(t, "send", "same", "sum", "sum")), 2)
	if diff := cmp.Diff([]Shift{{"copy", 0.5, 0}, {"send", 0, 0.25}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestGraphNestsCalleesAndKeepsNamesText(t *testing.T) {
	var svg struct {
		Frames []struct {
			Title string `xml:"title"`
			Path  struct {
				D string `xml:"d,attr"`
			} `xml:"path"`
		} `xml:"g"`
	}
	if err := xml.Unmarshal(merge(t, encode(t, "main;<b>\x00", "main;z")).SVG(`"&`), &svg); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range svg.Frames {
		got = append(got, f.Title+" "+f.Path.D)
	}
	want := []string{"main: 100.0% M0.0 46h959.0v15H0.0z", "<b>: 50.0% M0.0 62h479.0v15H0.0z", "z: 50.0% M480.0 62h479.0v15H480.0z"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	if err := new(Profile).Add([]byte("not a profile")); err == nil {
		t.Error("text was taken for a profile")
	}
}
