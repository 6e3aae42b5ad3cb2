package qos

import (
	"regexp"

	"rocelab/dataplane/units"
)

// Chip is a value of switch.chip, and what a reader needs to know of it. The zero Chip is none.
type Chip struct {
	Name string
	// Memory is all of a Broadcom chip's buffer: the largest limit that SONiC's files set on it.
	// It is zero where the pool's size never includes anything else.
	Memory     units.Bytes
	Partitions units.Bytes
	models     *regexp.Regexp
}

func (c Chip) String() string { return c.Name }

func models(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) }

// Chips has the models as the device folders of sonic-buildimage pair them with chips, and Juniper's besides, which no source confirms.
// The 7060DX5-32 is left out, as its chip is half of a Tomahawk 4.
var Chips = []Chip{
	{"tomahawk3", 67_117_468, 2, models(`7060[dp]x4|z9332|as9716|qfx5220`)},
	{"tomahawk4", 113_620_296, 2, models(`7060dx5.64|z9664|qfx5230`)},
	{"tomahawk5", 167_546_528, 2, models(`7060x6|z9864|sse.t81(64|96)|qfx524[01]`)},
	{"trident3", 32_712_448, 1, models(`7050cx3\b|7050cx3_|7050sx3.48y?c8|s52(32|48|96)f|as7[37]26|qfx5120`)},
	{"spectrum2", 0, 1, models(`sn3(420|700|800)`)},
	{"spectrum3", 0, 1, models(`sn4(280|410|600|700|800)`)},
	{"spectrum4", 0, 1, models(`sn5(400|600|610)`)},
}

// platform matches where a system names its own hardware: EOS's heading; Junos's show version, Cumulus's
// header and nv show platform; and SONiC's show version. A description or a host name may name any model.
var platform = regexp.MustCompile(`(?i)^(?:! device: \S+ \(|(?:model|hwsku|platform): +|product-name +)([\w.-]+)`)

// Platform records a model's name, and takes its chip unless the user has given one.
func (in *Input) Platform(model Value[string]) {
	for _, c := range Chips {
		switch {
		case !c.models.MatchString(model.V) || in.Chip.Said() && in.Chip.From.Line == 0:
		case !in.Chip.Said():
			in.Claim(model.From)
			in.Chip = Of(c, model.From.With("the chip of %.40s", model.V))
		case in.Chip.V.Name != c.Name:
			in.Fail(model.From, "%.40s has a %s, and %s names a switch with a %s: %s", model.V, c, in.Chip.From.Place(), in.Chip.V, oneAtATime)
		}
	}
}

// FindPlatform looks for a model's name in the lines of the files.
func (in *Input) FindPlatform() {
	for _, f := range in.Files {
		for _, l := range f.Lines {
			if m := platform.FindStringSubmatch(l.Text); m != nil {
				in.Platform(Of(m[1], l.From))
			}
		}
	}
}
