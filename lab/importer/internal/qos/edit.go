package qos

import (
	"slices"
	"strings"
)

// Site holds the names under which a queue's curve stands in a configuration. A system leaves empty those that it lacks.
type Site struct {
	// Profile holds the curve, and Holder binds it to the queue.
	Profile, Holder string
	// Words is the system's own way to name the queue, or the binding.
	Words string
}

// Target is a port's queue whose curve is to be set.
type Target struct {
	Port   string
	Number int
	Queue
}

// Averaging is that of the present curve, which a new line must repeat.
func (t Target) Averaging() string {
	if t.Mark == nil {
		return ""
	}
	return t.Mark.Averaging
}

// Edit is lines to paste.
type Edit struct {
	Text  string
	Notes []string
}

// Each joins what write gives for the targets, without repeats. It is empty if any gets nothing.
func Each(targets []Target, separator string, write func(Target) string) string {
	var parts []string
	for _, t := range targets {
		part := write(t)
		if part == "" {
			return ""
		} else if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, separator)
}
