package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"rocelab/lab/scenario"
)

// rereadable refuses a second reading of settings that came through a pipe: it
// would find nothing, and quietly bring back the defaults.
func (s *settings) rereadable(scenario ...string) error {
	piped := func(path string) bool {
		info, err := os.Stat(path)
		return path == "-" || err == nil && !info.Mode().IsRegular()
	}
	if slices.ContainsFunc(scenario, piped) {
		return errors.New("the scenario came through a pipe, which cannot be read again; give a file")
	}
	if slices.ContainsFunc(s.with, func(arg string) bool {
		_, path, _ := strings.Cut(arg, "=")
		return piped(arg) || piped(path)
	}) {
		return errors.New("--with was given a pipe, which cannot be read again; give a file")
	}
	return nil
}

// device resolves the settings of a verb that has interfaces and no fabric.
func (s *settings) device() (*scenario.Scenario, error) {
	return s.resolveAlone(scenario.ResolveSettings)
}

// again is resolve for SIGHUP, given the scenario's path if the verb has one.
func (s *settings) again(resolve func() (*scenario.Scenario, error), path ...string) func() (*scenario.Scenario, error) {
	return func() (*scenario.Scenario, error) {
		if err := s.rereadable(path...); err != nil {
			return nil, err
		}
		return resolve()
	}
}
