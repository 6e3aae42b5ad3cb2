package validation

import (
	"fmt"
	"slices"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

func TestHardware(t *testing.T) {
	publish(t, "hardware", "Row | Case | Hardware | Ours | Error | Bound | Fitted to", azure, notebookMarked, notebookLossy, notebookStarved, gather, chipLines, rails, connectX5)
}

// bound is how far ours may be from a measurement.
type bound struct {
	text      string
	low, high float64 // as multiples of the measurement
}

func within(percent float64) bound {
	return bound{fmt.Sprintf("%g%%", percent), 1 - percent/100, 1 + percent/100}
}

func factor(f float64) bound { return bound{fmt.Sprintf("a factor of %g", f), 1 / f, f} }

// unbounded is for a row that stands with whatever error it has.
var unbounded = bound{text: "none"}

// use says whether a row had a say in the model's values.
type use string

const fitted, unseen use = "yes", "no"

// against holds ours to a figure from hardware; format prints both.
func (b *table) against(row, what, format string, hardware, ours float64, limit bound, u use) {
	b.t.Helper()
	if limit != unbounded && (ours < limit.low*hardware || ours > limit.high*hardware) {
		b.t.Errorf("%s, %s: "+format+", want "+format+" within %s", row, what, ours, hardware, limit.text)
	}
	b.rows = append(b.rows, fmt.Sprintf("%s | %s | "+format+" | "+format+" | %+.1f%% | %s | %s", row, what, hardware, ours, 100*(ours/hardware-1), limit.text, u))
}

func gbps(t *testing.T, r *result.Result, flow string) float64 {
	return number(t, r, "flows."+flow+".goodput_bps") / 1e9
}

func azure(b *table) {
	r := run(b.t, `
		duration: 1s
		link: {rate: 40Gbps, delay: 500ns}
		links: [{between: [s1, h1..h2]}, {between: [s1, s2], delay: 884us}, {between: [s2, h3]}]
		switch: {buffer: 64MB, ecn: {kmin: 1MB, kmax: 2MB, pmax: 5%}, pfc: {pause_at: 20MB}}
		flows:
		- {name: near, from: h1, to: h2, message: 64KB, outstanding: 160}
		- {name: far, from: h3, to: h2, message: 64KB, outstanding: 160}`)
	b.against("H1", "Two senders at 40G: the one with a round trip of 2 us", "%.1f Gb/s", 17, gbps(b.t, r, "near"), within(15), unseen)
	b.against("H1", "The one with 1.77 ms", "%.1f Gb/s", 17, gbps(b.t, r, "far"), within(15), unseen)
	b.against("H1", "Their peak queue", "%.2f MB", 1.36, number(b.t, r, "steady.queue_max_bytes")/1e6, within(15), unseen)
}

// notebook is one 200G sender into a 100G port of a Spectrum-4, whose cells are of 192 bytes.
const notebook = `
	links: [{between: [h1, s1], rate: 200Gbps}, {between: [s1, h2], rate: 100Gbps}]
	switch: {buffer: 122MB, cell: 192, ecn: {kmin: 108KB, kmax: 396KB, pmax: 20%}, pfc: off, lossy: {limit: 61MB}}
	nic: {profile: connectx7}
	flows: [{name: write, from: h1, to: h2, qps: 16, outstanding: 128}]`

func notebookMarked(b *table) {
	one := run(b.t, notebook, "duration: 700ms\nwarmup: 400ms\nflows.write.qps: 1")
	b.against("H2a", "200G into 100G with ECN: one QP", "%.1f Gb/s", 92.5, gbps(b.t, one, "write"), within(2), fitted)
	b.against("H2a", "16 QPs", "%.1f Gb/s", 92.5, gbps(b.t, run(b.t, notebook, "duration: 300ms"), "write"), within(2), fitted)
}

func notebookLossy(b *table) {
	back := run(b.t, notebook, "duration: 800ms\nswitch.ecn: off")
	b.against("H2b", "16 QPs, no ECN, go-back-N", "%.1f Gb/s", 32.3, gbps(b.t, back, "write"), factor(1.5), fitted)
	b.against("H2b", "Its NAKs", "%.0f a second", 71_000/60, float64(back.NICs[0].NaksReceived)/back.Duration.Time().Seconds(), unbounded, unseen)
	selective := run(b.t, notebook, "duration: 40ms\nswitch.ecn: off\nnic.recovery: selective\nexpect: {nics.h1.packet_seq_err: 0}")
	b.against("H2c", "The same with selective repeat, which draws no NAK", "%.1f Gb/s", 91.2, gbps(b.t, selective, "write"), within(3), unseen)
	b.against("H2c", "Its queue", "%.1f MB", 9.6, float64(selective.Steady.QueueMean)/1e6, within(15), fitted)
}

// behindTCP has UDP, held by PFC, in the place of the Cubic flows that kept the queue at 37 MB.
const behindTCP = `
	duration: 1200ms
	warmup: 500ms
	links: [{between: [s1, h1], rate: 200Gbps}, {between: [s1, h3], rate: 200Gbps}, {between: [s1, h2], rate: 100Gbps}]
	switch.pfc: {priorities: [3], pause_at: 37MB}
	flows:
	- {name: write, from: h1, to: h2, qps: 16, outstanding: 128}
	- {name: cubic, op: udp, from: h3, to: h2, dscp: 26, message: 9000}`

func notebookStarved(b *table) {
	usual := run(b.t, notebook, behindTCP)
	b.against("H2d", "16 QPs behind a queue of 37 MB, every packet marked", "%.2f Gb/s", 0.34, gbps(b.t, usual, "write"), factor(2), fitted)
	b.against("H2d", "Its marks for each CNP", "%.1f", 6.3, float64(usual.Steady.CEPackets)/float64(usual.Steady.CNPs), unbounded, unseen)
	slow := run(b.t, notebook, behindTCP, "nic.dcqcn: {rate_timer: 1200us, ai: 1Mbps, hai: 10Mbps}")
	b.against("H2e", "The same with a timer of 1200 us and steps of 1 and 10 Mb/s", "%.3f Gb/s", 0.06, gbps(b.t, slow, "write"), factor(2), fitted)
	fast := run(b.t, notebook, behindTCP, "duration: 400ms\nwarmup: 200ms\nnic.dcqcn: {rate_timer: 75us, ai: 50Mbps, hai: 500Mbps}")
	b.against("H2f", "The same with 75 us, and 50 and 500 Mb/s", "%.2f Gb/s", 2.24, gbps(b.t, fast, "write"), unbounded, unseen)
}

// connectX5 is another lab's, on an older NIC.
func connectX5(b *table) {
	const incast = `
		topology: {star: {hosts: 3}}
		switch: {ecn: off, pfc: off, buffer: 32MB, lossy: {limit: 5.2MB}}
		nic: {profile: connectx7, mtu: 4096}
		flows:
		- {name: stays, from: h1, to: h3, message: 1MiB, outstanding: 128}
		- {name: leaves, from: h2, to: h3, message: 1MiB, outstanding: 128}`
	const together = 400 * units.Millisecond
	r := run(b.t, incast, "duration: "+together.String())
	b.against("H8", "2:1 at 100G, no PFC or ECN, a queue of 5.2 MB", "%.1f Gb/s", 73.9, float64(r.Steady.Goodput)/1e9, unbounded, unseen)

	r = run(b.t, incast, "duration: 1s\nflows.leaves.duration: "+together.String())
	rates, times := r.Series.Flows[0].Goodput, r.Series.Time
	left, _ := slices.BinarySearch(times, result.NanosOf(together))
	back := slices.IndexFunc(rates[left:], func(rate units.Rate) bool { return rate >= 95*units.Gbps*4096/(4096+82) })
	if back < 0 {
		b.t.Fatal("it never recovered")
	}
	b.against("H8", "Once one sender stops, the other's time to 95% of the link", "%.0f ms", 447, (times[left+back].Time()-together).Seconds()*1e3, unbounded, unseen)
}
