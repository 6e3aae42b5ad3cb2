package result

import (
	"fmt"
	"strings"

	"rocelab/dataplane/units"
)

// GBps is a rate in the unit of nccl-tests: 10^9 bytes a second.
func GBps(r units.Rate) float64 { return float64(r) / 8e9 }

var causeWords = map[Cause]string{
	CauseNVLink: "the links inside the server of %s", CauseSlowRank: "a slow rank, %s", CauseOversubscription: "oversubscription of the uplinks of %s",
	CauseSlowLink: "a slow link, %s", CauseCollisions: "hash collisions at %s", CauseOtherTraffic: "other traffic at %s",
	CauseThrottling: "throttling, most at %s", CausePauses: "pauses, most at %s", CauseRepeats: "timeouts and packets sent again, most by %s",
	CauseLinkDown: "a link that went down on the path of %s", CauseLatency: "latency%s",
	CauseEarlierRounds: "waiting behind its own earlier rounds%s",
}

// Why words a collective's Shortfall, and is empty if it has none.
func (g *Group) Why() string {
	var parts []string
	for _, s := range g.Shortfall {
		parts = append(parts, fmt.Sprintf("%.0f%% to ", max(100*s.Share, 1))+fmt.Sprintf(causeWords[s.Cause], s.Where))
	}
	return strings.Join(parts, "; ")
}
