package lab

import (
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
)

// Strict runs every event in order of time, as the xdp backend does.
var Strict = Options{strict: true}

// Needs is the memory that a scenario is thought to need.
func Needs(s *scenario.Scenario) int { return int(needs(plan.SizeOf(s))) }
