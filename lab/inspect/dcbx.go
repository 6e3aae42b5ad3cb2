package inspect

import (
	"encoding/binary"
	"fmt"
	"slices"

	"rocelab/dataplane/wire"
)

// DCBX is the last that one station advertised, by IEEE 802.1Qaz.
type DCBX struct {
	From   string `json:"from"`
	System string `json:"system,omitempty"`
	PFC    *PFC   `json:"pfc"`
	ETS    *ETS   `json:"ets"`
	// RecommendedETS is what it would like its peer to use.
	RecommendedETS *ETS          `json:"recommended_ets"`
	Applications   []Application `json:"applications"`
	// CEE is set if it also, or only, speaks the dialect from before the standard, which is not read.
	CEE bool `json:"cee"`

	mac wire.MAC
}

// PFC is a station's PFC configuration.
type PFC struct {
	// Willing stations take on their peer's settings.
	Willing    bool  `json:"willing"`
	Priorities []int `json:"priorities"`

	set wire.PrioritySet
}

// ETS is how a station shares its link.
type ETS struct {
	Willing bool `json:"willing"`
	// TrafficClass is indexed by priority, and the other two by traffic class.
	TrafficClass     [wire.Priorities]int       `json:"traffic_class"`
	BandwidthPercent [wire.Priorities]int       `json:"bandwidth_percent"`
	Algorithm        [wire.Priorities]Algorithm `json:"algorithm"`
}

// Algorithm is how a traffic class is served: strict, credit-based, ets, vendor, or reserved- and its number.
type Algorithm string

// Selector is the field that an Application matches: ethertype, tcp, udp, port (of either), dscp or reserved.
type Selector string

// Application puts some traffic in a priority.
type Application struct {
	Selector Selector `json:"selector"`
	Protocol int      `json:"protocol"`
	Priority int      `json:"priority"`
}

const (
	tlvEnd          = 0
	tlvSystemName   = 5
	tlvOrganisation = 127

	ouiIEEE  = "\x00\x80\xc2"
	ouiIntel = "\x00\x1b\x21"

	subtypeETS            = 9
	subtypeRecommendedETS = 10
	subtypePFC            = 11
	subtypeApplication    = 12

	etsLen  = 21
	willing = 0x80

	maxNeighbours = 256
)

func (s *scan) advertise(from wire.MAC, lldp []byte) {
	d, ok := parseDCBX(lldp)
	if !ok {
		return
	}
	d.From, d.mac = from.String(), from
	if i := slices.IndexFunc(s.neighbours, func(n DCBX) bool { return n.mac == from }); i >= 0 {
		s.neighbours[i] = d
	} else if len(s.neighbours) < maxNeighbours {
		s.neighbours = append(s.neighbours, d)
	}
}

// parseDCBX reads an LLDP frame as far as it is whole, and reports whether it holds any DCBX.
func parseDCBX(b []byte) (d DCBX, found bool) {
	d.Applications = []Application{}
	for len(b) >= 2 {
		kind, n := b[0]>>1, int(binary.BigEndian.Uint16(b)&0x1ff)
		if kind == tlvEnd || 2+n > len(b) {
			break
		}
		value := b[2 : 2+n]
		b = b[2+n:]
		switch {
		case kind == tlvSystemName:
			d.System = printable(string(value))
		case kind != tlvOrganisation || n < 5:
		case string(value[:3]) == ouiIEEE:
			found = d.read(value[3], value[4:]) || found
		case string(value[:3]) == ouiIntel && (value[3] == 1 || value[3] == 2):
			d.CEE, found = true, true
		}
	}
	return d, found
}

func (d *DCBX) read(subtype byte, b []byte) bool {
	switch {
	case subtype == subtypeETS && len(b) >= etsLen:
		d.ETS = parseETS(b)
	case subtype == subtypeRecommendedETS && len(b) >= etsLen:
		d.RecommendedETS = parseETS(b)
		d.RecommendedETS.Willing = false // the byte is reserved
	case subtype == subtypePFC && len(b) >= 2:
		d.PFC = &PFC{Willing: b[0]&willing != 0, Priorities: []int{}, set: wire.PrioritySet(b[1])}
		for p := range wire.Priority(wire.Priorities) {
			if d.PFC.set.Has(p) {
				d.PFC.Priorities = append(d.PFC.Priorities, int(p))
			}
		}
	case subtype == subtypeApplication:
		selectors := [8]Selector{"reserved", "ethertype", "tcp", "udp", "port", "dscp", "reserved", "reserved"}
		d.Applications = d.Applications[:0]
		for b = b[1:]; len(b) >= 3; b = b[3:] {
			d.Applications = append(d.Applications, Application{selectors[b[0]&7], int(binary.BigEndian.Uint16(b[1:])), int(b[0] >> 5)})
		}
	default:
		return false
	}
	return true
}

func parseETS(b []byte) *ETS {
	names := map[byte]Algorithm{0: "strict", 1: "credit-based", 2: "ets", 255: "vendor"}
	e := &ETS{Willing: b[0]&willing != 0}
	for i := range wire.Priorities {
		e.TrafficClass[i] = int(b[1+i/2] >> (4 - i%2*4) & 0x0f)
		e.BandwidthPercent[i] = int(b[5+i])
		if e.Algorithm[i] = names[b[13+i]]; e.Algorithm[i] == "" {
			e.Algorithm[i] = Algorithm(fmt.Sprint("reserved-", b[13+i]))
		}
	}
	return e
}

// prioritiesOf is where this station would have RoCE on that DSCP go, if it says.
func (d *DCBX) prioritiesOf(dscp wire.DSCP) (set wire.PrioritySet) {
	for _, a := range d.Applications {
		if a.Selector == "dscp" && a.Protocol == int(dscp) || (a.Selector == "udp" || a.Selector == "port") && a.Protocol == wire.RoCEPort {
			set |= wire.Priority(a.Priority).Set()
		}
	}
	return set
}
