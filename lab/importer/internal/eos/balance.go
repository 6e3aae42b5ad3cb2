package eos

import "rocelab/lab/importer/internal/qos"

// balance names dynamic load balancing. It sets nothing, as no manual at hand gives its modes and their defaults.
func balance(in *qos.Input, lines []qos.Line) {
	for _, l := range lines {
		if in.Statement(l).Is("ip hardware fib load-balance distribution dynamic ...") {
			in.UnknownBalance(l.From, "the modes of EOS's dynamic load balancing are not read")
		}
	}
}
