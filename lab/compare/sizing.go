package compare

import (
	"fmt"
	"math"
	"strings"

	"rocelab/lab/internal/judge/advice"
)

func uplinks(n int) string { return advice.Some(n, "uplink") }

func (s Saving) words() string {
	text := fmt.Sprintf("%s and %s", advice.Some(s.LinksSaved, "link"), advice.Some(s.TransceiversSaved, "transceiver"))
	if s.CostSaved != nil {
		text += ", worth " + advice.Count(int64(math.Round(*s.CostSaved)))
	}
	return text
}

// explain words the answer. fewest is the option that is the answer under the present settings.
func (s *Sizing) explain(fewest int) {
	given := s.Options[0]
	if s.Present.LinksSaved == 0 {
		s.Summary = fmt.Sprintf("With the present settings, no fewer than the %s of each leaf were shown to keep %v of the workload's best speed.", uplinks(given.Uplinks), s.Goal)
	} else {
		s.Summary = fmt.Sprintf("With the present settings, %d of each leaf's %s can keep %v of the workload's best speed, which saves %s.", s.Present.Uplinks, uplinks(given.Uplinks), s.Goal, s.Present.words())
	}
	if fewest+1 < len(s.Options) {
		next := s.Options[fewest+1]
		if s.Tuned != nil {
			s.Summary += fmt.Sprintf(" With tuned ones, %d can, which saves %s.", s.Tuned.Uplinks, s.Tuned.words())
		} else if next.Tuned != nil {
			s.Summary += " Tuned ones allow no fewer."
		}
		if len(next.unfinished) > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("At %s %s, which counts as missed; %s.", uplinks(next.Uplinks), noRound(next.unfinished), letItFinish))
		} else if !next.broken && next.High >= float64(s.Goal) {
			s.Warnings = append(s.Warnings, fmt.Sprintf("At %s the goal lies within the interval after %d seeds, and counts as missed; give more with --seeds.", uplinks(next.Uplinks), next.Seeds))
		}
	}
	if advice.StepsDown(given.Verdict) > 0 || len(given.Doubts) > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("The fabric as given is %s, so its speed may be a poor yardstick; 'rocelab run' says why.",
			strings.Join(append([]string{string(given.Verdict)}, given.Doubts...), ", with ")))
	}
	if s.Tuned != nil {
		s.Warnings = append(s.Warnings, "The tuned settings were chosen for this workload alone; 'rocelab tune' on the smaller fabric shows what they cost other traffic.")
	}
	if s.Present.LinksSaved > 0 || s.Tuned != nil {
		s.Warnings = append(s.Warnings, "The answer leaves no spare for a link or a spine that fails.")
	}
}
