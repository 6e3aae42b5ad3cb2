package result

import (
	"encoding/json"
	"fmt"
)

// ethtool gives the pause counters under NVIDIA's names, which hold the
// priority. The duration is in microseconds, as theirs is.
func (l Link) ethtool() map[string]uint64 {
	named := map[string]uint64{}
	for _, p := range l.Priorities {
		if p.Lossless || p.Pauses != (Pauses{}) {
			named[fmt.Sprintf("tx_prio%d_pause", p.Priority)] = p.PauseFrames
			named[fmt.Sprintf("rx_prio%d_pause", p.Priority)] = p.PauseFramesReceived
			named[fmt.Sprintf("rx_prio%d_pause_duration", p.Priority)] = uint64(p.Paused / 1000)
		}
	}
	return named
}

// MarshalJSON adds the counters that have the priority in their names.
func (p Port) MarshalJSON() ([]byte, error) {
	type plain Port
	return marshalWith(plain(p), p.ethtool())
}

// MarshalJSON adds the counters that have the priority in their names.
func (n NIC) MarshalJSON() ([]byte, error) {
	type plain NIC
	return marshalWith(plain(n), n.ethtool())
}

func marshalWith[T any](object T, more map[string]uint64) ([]byte, error) {
	first, err := json.Marshal(object)
	if err != nil || len(more) == 0 {
		return first, err
	}
	second, err := json.Marshal(more)
	first[len(first)-1] = ','
	return append(first, second[1:]...), err
}
