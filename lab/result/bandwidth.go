package result

import (
	"fmt"
	"math"
	"strings"

	"rocelab/dataplane/units"
)

// GBps is a rate in the unit of nccl-tests: 10^9 bytes a second.
func GBps(r units.Rate) Bandwidth { return Bandwidth(r) / 8e9 }

// Bandwidth is a rate in GB/s.
type Bandwidth float64

// String has no unit. It has two decimals, as nccl-tests prints, or more where three digits need them.
func (b Bandwidth) String() string {
	decimals := 2
	if b > 0 && b < 1 {
		decimals -= int(math.Floor(math.Log10(float64(b))))
	}
	return fmt.Sprintf("%.*f", decimals, float64(b))
}

var causeWords = map[Cause]string{
	CauseNVLink: "the links inside the server of %s", CauseSlowRank: "a slow rank, %s", CauseOversubscription: "oversubscription of the uplinks of %s",
	CauseSlowLink: "a slow link, %s", CauseCollisions: "hash collisions at %s", CauseOtherTraffic: "other traffic at %s",
	CauseThrottling: "throttling, most at %s", CausePauses: "pauses, most at %s", CauseRepeats: "timeouts and packets sent again, most by %s",
	CauseLinkDown: "a link that went down on the path of %s", CauseLatency: "latency%s",
	CauseEarlierRounds: "waiting behind its own earlier rounds%s", CauseOverdueRounds: "rounds that had not ended%s",
}

// Why words a collective's Shortfall, and is empty if it has none.
func (g *Group) Why() string {
	var parts []string
	for _, s := range g.Shortfall {
		parts = append(parts, fmt.Sprintf("%.0f%% to ", max(100*s.Share, 1))+fmt.Sprintf(causeWords[s.Cause], s.Where))
	}
	return strings.Join(parts, "; ")
}
