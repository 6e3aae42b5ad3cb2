package rules

import (
	"bytes"
	"fmt"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Assumed gives the note that "no drops" rests on values of ours, if it does.
// An unchanged built-in stands for nobody's fabric, and gets none.
func Assumed(s *survey.Survey) []result.Finding {
	var buffer, headroom []scenario.PortID
	for _, t := range s.Entries {
		if !s.Origin(t.In, "switch.buffer").Stated && s.Switch(t.In).Chip == "" {
			buffer = append(buffer, t.In)
		}
		if s.Lossless(t.In).Has(s.Priority(t)) && s.Headroom(t).Computed {
			headroom = append(headroom, t.In)
		}
	}
	if len(buffer)+len(headroom) == 0 || isBuiltin(s.Scenario) {
		return nil
	}
	var ours, keys []string
	if len(buffer) > 0 {
		ours, keys = append(ours, "our default buffer of "+s.Switch(buffer[0]).Buffer.Approx()), append(keys, "switch.buffer")
	}
	if len(headroom) > 0 {
		ours, keys = append(ours, "headroom computed to fit each link"), append(keys, "switch.pfc.headroom")
	}
	advised := "state " + advice.Join(keys)
	if len(buffer) > 0 {
		advised = "name its chip with switch.chip ('rocelab scenarios --chips' lists them), or " + advised
	}
	return []result.Finding{{
		Code: catalog.Assumed, Severity: result.Note, Where: advice.Names(s.Scenario, append(buffer, headroom...)),
		Message: fmt.Sprintf(`"No drops" rests on %s. To judge a real switch, %s.`, advice.Join(ours), advised),
	}}
}

// isBuiltin goes by the content, so that a saved run's scenario gives the same findings again.
func isBuiltin(s *scenario.Scenario) bool {
	layer, err := scenario.Builtin(s.Name)
	if err != nil {
		return false
	}
	seed, err := scenario.Set(fmt.Sprint("seed=", s.Seed))
	if err != nil {
		return false
	}
	ours, theirs := textOf(scenario.ResolveOpen(layer, seed)), textOf(s.With(seed))
	return ours != nil && bytes.Equal(ours, theirs)
}

func textOf(s *scenario.Scenario, err error) []byte {
	if err != nil {
		return nil
	}
	text, _ := s.YAML()
	return text
}

// assumedTag says that an open survey has given frames a VLAN tag, which decides their priority.
func (c *checker) assumedTag(t *survey.Turn) {
	if !c.Open || !t.Class.Tagged || !c.QoS(t.In).TrustPCP || c.Switch(c.Port(t.In).Peer) != nil {
		return
	}
	c.report(warning(catalog.AssumedTag, fmt.Sprint(t.Class.PCP)), t.In, 0, func(at where) (string, string) {
		return fmt.Sprintf("Frames are classified by their VLAN tag at %s, so RoCE is taken to carry PCP %d. Untagged, it would land in priority 0.", at, t.Class.PCP),
			"check that the hosts tag it, and state flows with that pcp"
	})
}
