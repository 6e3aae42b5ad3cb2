package scenario

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
)

// chip is a switch chip's buffer, as SONiC sets it up on one switch that is built on it.
type chip struct {
	name, summary string
	// memory is all that SONiC hands out of it.
	memory units.Bytes
	values []PresetValue
	// headroom is in order of rate, and then of length.
	headroom []headroomRow
	// tables names the switches whose pg_profile_lookup.ini gave those rows.
	tables string
}

type headroomRow struct {
	gbps   units.Rate
	metres units.Time
	bytes  units.Bytes
}

func published(key, value, source string) PresetValue {
	return PresetValue{key, value, "published", source}
}

func derived(key, value, source string) PresetValue {
	return PresetValue{key, value, "derived", source}
}

func unverified(key, value, source string) PresetValue {
	return PresetValue{key, value, "unverified", source}
}

// The files are those of sonic-net/sonic-buildimage at 086b03bd and sonic-net/sonic-mgmt at b4ba9de3.
const (
	lookupFile = "pg_profile_lookup.ini"
	t1File     = "buffers_defaults_t1.j2"
	ft2File    = "buffers_defaults_ft2.j2"
	objectFile = "buffers_defaults_objects.j2"
	asicFile   = "SONiC's platform/mellanox/asic_table.j2"
	onePool    = "SONiC's tests take the whole pool for one port"
)

var (
	wholeCells    = unverified("threshold_cells", "1", "the chip counts cells; no source says whether it rounds further")
	spectrumCells = published("threshold_cells", "64", "Linux's mlxsw driver, spectrum_qdisc.c")
)

// On Broadcom's chips the pool that SONiC states holds the shared headroom and every port's reserves too:
// those of two lossless groups, and those of five lossy queues in each partition.
var chips = []chip{{
	name: "tomahawk3", summary: "Broadcom Tomahawk 3, as SONiC sets up a Dell Z9332f-O32", memory: 66_394_076,
	values: []PresetValue{
		derived("buffer", "38462204B", t1File+": 66,394,076 less shared headroom and the reserves of 32 ports"),
		published("cell", "254", "sonic-mgmt's qos_params.th3.yaml"),
		derived("partitions", "2", "the pause line of qos_params.th3.yaml is half that of one pool"),
		published("shared_headroom", "27200352B", t1File),
		wholeCells,
		published("pfc.dynamic_alpha", "0.25", lookupFile),
		published("pfc.reserved", "2540B", lookupFile),
		published("lossy.dynamic_alpha", "2", t1File),
	},
	headroom: []headroomRow{
		{100, 5, 68580}, {100, 40, 74422}, {100, 300, 117348}, {100, 1000, 233172}, {100, 2000, 398526},
		{400, 5, 178562}, {400, 40, 201930}, {400, 300, 373888}, {400, 1000, 836676}, {400, 2000, 1498092},
	},
}, {
	name: "tomahawk4", summary: "Broadcom Tomahawk 4, as SONiC sets up a Dell Z9664f-O64", memory: 113_620_296,
	values: []PresetValue{
		derived("buffer", "61796168B", t1File+": 113,620,296 less shared headroom and the reserves of 64 ports"),
		derived("cell", "254", "every size in "+lookupFile+" is a multiple of it"),
		unverified("partitions", "2", "as on Tomahawk 3 and 5; no pause line of this chip is published"),
		published("shared_headroom", "50653696B", t1File),
		wholeCells,
		published("pfc.dynamic_alpha", "1", lookupFile),
		published("pfc.reserved", "9144B", lookupFile),
		published("lossy.dynamic_alpha", "4", t1File),
	},
	headroom: []headroomRow{
		{25, 5, 75438}, {25, 40, 78740}, {25, 300, 103378}, {50, 5, 91694}, {50, 40, 98298}, {50, 300, 147574},
		{100, 5, 129032}, {100, 40, 142240}, {100, 300, 240538}, {200, 5, 214122}, {200, 40, 240792}, {200, 300, 437134},
		{400, 5, 371348}, {400, 40, 424434}, {400, 300, 817372},
	},
}, {
	name: "tomahawk5", summary: "Broadcom Tomahawk 5, as SONiC sets up an Arista 7060X6-64PE-B-P64", memory: 164_733_224,
	values: []PresetValue{
		derived("buffer", "144527016B", ft2File+": 164,733,224 less shared headroom and the reserves of 64 ports"),
		published("cell", "254", "sonic-mgmt's qos_params.th5.yaml"),
		derived("partitions", "2", "the pause lines of qos_params.th5.yaml are half those of one pool"),
		published("shared_headroom", "17962880B", ft2File),
		wholeCells,
		published("pfc.dynamic_alpha", "1", lookupFile),
		published("pfc.reserved", "8636B", lookupFile),
		published("lossy.dynamic_alpha", "1", ft2File),
	},
	headroom: []headroomRow{{200, 40, 300990}, {400, 40, 445770}, {400, 60, 475136}, {400, 150, 611328}, {400, 500, 1136396}, {800, 5, 724662}},
	tables:   ", with those of the same switch as 256x200G and as B-O128",
}, {
	name: "trident3", summary: "Broadcom Trident 3, as SONiC sets up an Arista 7050CX3-32S-C32", memory: 32_712_448,
	values: []PresetValue{
		derived("buffer", "30508800B", t1File+": 32,712,448 less shared headroom and the reserves of 32 ports"),
		published("cell", "256", "sonic-mgmt's qos_params.td3.yaml"),
		derived("partitions", "1", "the pause line of qos_params.td3.yaml is that of one pool"),
		published("shared_headroom", "1622016B", t1File),
		wholeCells,
		published("pfc.dynamic_alpha", "1", lookupFile),
		published("pfc.reserved", "4608B", lookupFile),
		published("lossy.dynamic_alpha", "8", t1File),
	},
	headroom: []headroomRow{{100, 300, 160000}},
}, {
	name: "spectrum2", summary: "NVIDIA Spectrum-2, as SONiC sets up an SN3800-C64", memory: 34_287_552,
	values: []PresetValue{
		published("buffer", "24219648B", t1File),
		published("cell", "144", asicFile),
		unverified("partitions", "1", onePool),
		published("shared_headroom", "4169728B", t1File),
		spectrumCells,
		published("pfc.dynamic_alpha", "1", lookupFile),
		published("pfc.reserved", "19456B", "xon in "+lookupFile),
		published("lossy.dynamic_alpha", "8", objectFile),
	},
	headroom: []headroomRow{
		{25, 5, 28672}, {25, 40, 30720}, {25, 300, 44032}, {50, 5, 32768}, {50, 40, 36864}, {50, 300, 63488},
		{100, 5, 40960}, {100, 40, 48128}, {100, 300, 102400},
	},
}, {
	name: "spectrum3", summary: "NVIDIA Spectrum-3, as SONiC sets up an SN4700-O32", memory: 60_817_392,
	values: []PresetValue{
		published("buffer", "45531136B", t1File),
		published("cell", "144", asicFile),
		unverified("partitions", "1", onePool),
		published("shared_headroom", "9682944B", t1File),
		spectrumCells,
		published("pfc.dynamic_alpha", "1", lookupFile),
		published("pfc.reserved", "38912B", "xon at 400G in "+lookupFile+"; slower ports have half"),
		published("lossy.dynamic_alpha", "8", objectFile),
	},
	headroom: []headroomRow{
		{25, 5, 17408}, {25, 40, 18432}, {25, 300, 26624}, {50, 5, 21504}, {50, 40, 23552}, {50, 300, 40960},
		{100, 5, 37888}, {100, 40, 43008}, {100, 300, 75776}, {200, 5, 43008}, {200, 40, 51200}, {200, 300, 118784},
		{400, 5, 73728}, {400, 40, 91136}, {400, 300, 225280},
	},
}, {
	name: "spectrum4", summary: "NVIDIA Spectrum-4, as SONiC sets up an SN5600-O128", memory: 158_229_504,
	values: []PresetValue{
		published("buffer", "52161690B", t1File),
		published("cell", "192", asicFile),
		unverified("partitions", "1", onePool),
		published("shared_headroom", "off", t1File),
		spectrumCells,
		published("pfc.dynamic_alpha", "1", lookupFile),
		published("pfc.reserved", "19456B", "xon up to 400G in "+lookupFile+"; 800G has twice that"),
		published("lossy.dynamic_alpha", "8", objectFile),
	},
	headroom: []headroomRow{
		{25, 5, 48128}, {25, 40, 52224}, {25, 300, 76800}, {50, 5, 63488}, {50, 40, 69632}, {50, 300, 118784},
		{100, 5, 113664}, {100, 40, 126976}, {100, 300, 225280}, {200, 5, 131072}, {200, 40, 157696}, {200, 300, 355328},
		{400, 5, 231424}, {400, 40, 283648}, {400, 300, 677888}, {800, 5, 257024}, {800, 40, 362496}, {800, 300, 1150976},
	},
}}

func chipNames() (names []string) {
	for _, c := range chips {
		names = append(names, c.name)
	}
	return names
}

// text is the chip's values as a switch section.
func (c *chip) text() string {
	var b strings.Builder
	for _, v := range c.values {
		fmt.Fprintf(&b, "%s: %s\n", v.Key, v.Value)
	}
	return b.String()
}

func (s *Switch) chip() (c chip) {
	if i := slices.IndexFunc(chips, func(c chip) bool { return c.name == s.Chip }); i >= 0 {
		return chips[i]
	}
	return c
}

// ChipMemory is what the chip has for the pool and the headroom together, or zero without a chip.
func (s *Switch) ChipMemory() units.Bytes { return s.chip().memory }

// ChipHeadroom is the headroom that the chip's table has for a link: that of the first row
// that is at least as fast and as long. Without a chip or such a row, there is none.
func (s *Switch) ChipHeadroom(l Link) (_ units.Bytes, ok bool) {
	const metre = 5 * units.Nanosecond
	for _, row := range s.chip().headroom {
		if row.gbps*units.Gbps >= l.Rate && row.metres*metre >= l.Delay {
			return row.bytes, true
		}
	}
	return 0, false
}
