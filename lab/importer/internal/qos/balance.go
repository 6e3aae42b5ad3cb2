package qos

import (
	"regexp"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
)

// Balance is how a switch picks among equal paths. It holds for all its ports.
type Balance struct {
	Mode Value[dataplane.Balance]
	// Gap is said only for flowlets.
	Gap Value[units.Time]
}

// SetBalance records the mode in force, and the lines that it rests on. gap counts only for flowlets.
func (in *Input) SetBalance(mode Value[dataplane.Balance], gap Value[units.Time], needs ...Source) {
	if in.Balance = (Balance{Mode: mode}); mode.V == dataplane.Flowlet {
		in.Balance.Gap = gap
	}
	in.Claim(mode.From)
	in.Through(mode.From, needs...)
	if mode.V == dataplane.Adaptive {
		in.Warn(mode.From, "the switch picks a path for each packet, so the NICs must place packets out of order; if yours do, add --set nic.reorder=true")
	}
}

// UnknownBalance records a way of balancing that the model lacks, so that none is assumed in its place.
func (in *Input) UnknownBalance(from Source, what string) {
	in.Balance, in.otherBalance = Balance{}, true
	in.Claim(from)
	in.Warn(from, "not understood: %s, so switch.balance is left to the scenario; give the nearest with --set", what)
}

// Micros reads a count of microseconds.
func (in *Input) Micros(v Value[string]) Value[units.Time] {
	in.Claim(v.From)
	return Of(units.Time(in.Int(v, 1, 10_000_000))*units.Microsecond, v.From)
}

var (
	aboutBalance = regexp.MustCompile(`(?i)ecmp-dlb|adaptive[-_]routing|^(no )?hardware profile dlb`)
	// beyondBalance matches what steers by the load of other switches, or balances some flows apart from the rest.
	beyondBalance = regexp.MustCompile(`(?i)(^| )(global-load-balancing|dynamic-load-balance|load-balance cluster)([ ;]|$)`)
)

// FinishBalance gives ECMP to a switch whose files would show anything else, and names what no reader takes.
func (in *Input) FinishBalance(system string) {
	shown := false
	for _, f := range in.Files {
		commands := f.Commands()
		shown = shown || slices.ContainsFunc(commands, func(l Line) bool { return aboutBalance.MatchString(l.Text) })
		for _, l := range commands {
			if m := beyondBalance.FindStringSubmatch(l.Text); m != nil {
				in.Warn(l.From, "not used: %s is not modelled; in rocelab a switch balances all traffic alike, by its own queues", m[2])
			}
		}
	}
	switch {
	case in.Balance.Mode.Said() || in.otherBalance:
	case shown:
		in.Balance.Mode = Of(dataplane.ECMP, in.Absent("no dynamic balancing is in force"))
	case in.Whole:
		in.Balance.Mode = Of(dataplane.ECMP, Default(system))
	}
}
