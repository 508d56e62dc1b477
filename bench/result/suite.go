package result

import (
	"fmt"
	"slices"
)

// PartAxis is the first axis of a suite that has parts. Its values are their names.
const PartAxis = "part"

// Suite is what the run was asked to measure, with flags and defaults filled in.
// If it has parts, Settings are those that they share and Sweep has the axes of them all.
type Suite struct {
	Name        string            `json:"name"`
	Question    string            `json:"question,omitempty"`
	Settings    map[string]string `json:"settings"`
	Sweep       []Axis            `json:"sweep"`
	Figures     []Metric          `json:"figures,omitempty"` // what its table shows
	Parts       []Part            `json:"parts,omitempty"`
	LeftOut     []string          `json:"left_out,omitempty"` // notices of parts that the target ruled out
	Predictions []Prediction      `json:"predictions,omitempty"`
}

// Axis is one swept setting.
type Axis struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// Part is a sweep of its own within a suite.
type Part struct {
	Name     string            `json:"name"`
	Question string            `json:"question,omitempty"`
	Settings map[string]string `json:"settings"` // beside the suite's
	Sweep    []Axis            `json:"sweep"`    // all of its axes
	Figures  []Metric          `json:"figures,omitempty"`
}

// Prediction is a claim that was made before the run. It holds if all its checks do.
type Prediction struct {
	Claim  string  `json:"claim"`
	Checks []Check `json:"checks"`
}

// Check bounds a figure, or a ratio, in some configurations.
type Check struct {
	Figure Metric `json:"figure"`
	Per    Metric `json:"per,omitempty"` // divides Figure, within each trial
	Is     string `json:"is"`            // such as ">= 10"
	// Where and Over are the suite's selectors, as text: "part=loss acks=0,1". Cases is what they selected.
	Where string `json:"where,omitempty"`
	Over  string `json:"over,omitempty"`
	Cases []Case `json:"cases"`
}

// Case is a configuration that a check applies to, and the one that it is divided by. Both count from 1.
type Case struct {
	Configuration int `json:"configuration"`
	Partner       int `json:"partner,omitempty"` // 0 without Over, and if the run lacks it
}

// Part returns the part of a configuration, numbered from 1, or nil if the suite has none.
func (m *Manifest) Part(configuration int) *Part {
	return m.Suite.partOf(m.Configurations[configuration-1].Values)
}

func (s *Suite) partOf(values []string) *Part {
	for i := range s.Parts {
		if len(values) > 0 && s.Parts[i].Name == values[0] {
			return &s.Parts[i]
		}
	}
	return nil
}

// Axes returns the places in the sweep that tell a configuration, numbered from 1, from the others.
// They leave out the axes that only other parts have.
func (m *Manifest) Axes(configuration int) []int {
	return m.axes(m.Configurations[configuration-1].Values)
}

func (m *Manifest) axes(values []string) (axes []int) {
	part := m.Suite.partOf(values)
	for i, axis := range m.Suite.Sweep[:min(len(values), len(m.Suite.Sweep))] {
		searched := m.Search != nil && i == len(m.Suite.Sweep)-1
		if part == nil || i == 0 || searched || hasAxis(part.Sweep, axis.Name) {
			axes = append(axes, i)
		}
	}
	return axes
}

func hasAxis(sweep []Axis, name string) bool {
	return slices.ContainsFunc(sweep, func(a Axis) bool { return a.Name == name })
}

func (m *Manifest) checkParts() error {
	for i := range m.Configurations {
		if len(m.Suite.Parts) > 0 && m.Part(i+1) == nil {
			return fmt.Errorf("configuration %d belongs to none of the parts", i+1)
		}
	}
	for i, part := range m.Suite.Parts {
		if !slices.ContainsFunc(m.Configurations, func(c Configuration) bool { return m.Suite.partOf(c.Values) == &m.Suite.Parts[i] }) {
			return fmt.Errorf("part %.100q has no configuration", part.Name)
		}
		for _, axis := range part.Sweep {
			if !hasAxis(m.Suite.Sweep, axis.Name) {
				return fmt.Errorf("part %.100q sweeps %.100q, and the suite does not", part.Name, axis.Name)
			}
		}
	}
	return nil
}

func (m *Manifest) checkPredictions() error {
	n := len(m.Configurations)
	for i, prediction := range m.Suite.Predictions {
		for _, check := range prediction.Checks {
			for _, c := range check.Cases {
				if c.Configuration < 1 || c.Configuration > n || c.Partner < 0 || c.Partner > n {
					return fmt.Errorf("prediction %d names configurations %d and %d of %d", i+1, c.Configuration, c.Partner, n)
				}
			}
		}
	}
	return nil
}
