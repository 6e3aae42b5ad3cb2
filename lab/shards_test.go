package lab_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rocelab/lab"
)

// crowded has enough ports for frames to wait in inboxes, links too short and too
// long for that, and everything by which one host's work bears on another's.
const crowded = `
	duration: 70us
	topology: {leaf_spine: {leaves: 16, spines: 16, hosts_per_leaf: 16}}
	link: {rate: 25Gbps}
	links: [{between: [leaf2, h17], delay: 0}, {between: [leaf1, spine1], delay: 0}, {between: [leaf16, spine2], length: 3km}]
	switch: {ecn: {kmin: 3KB, kmax: 20KB, pmax: 20%}, pfc: {pause_at: 20KB}}
	nic: {timeout: 30us}
	flows:
	- {name: all, pattern: permutation, among: h1..h256, size: 30KB}
	- {from: h100..h140, to: h1, size: 20KB, qps: 2}
	- {pattern: ring-allreduce, among: [h3, h70, h130, h250], size: 16KB, op: read}
	- {pattern: ring-allreduce, among: [h4, h71, h131, h251], size: 16KB}
	- {from: h5..h8, to: h255, op: udp, size: 9KB}
	- {from: h200, to: h9, op: udp, duration: 40us}
	events:
	- {at: 0, drop: {flow: all, psn: 3}}
	- {at: 10us, for: 30us, link_down: "leaf9:spine9"}
	- {at: 5us, for: 50us, loss: {port: "leaf1:h1", probability: 5%}}`

func TestShardsChangeNeitherResultNorCapture(t *testing.T) {
	s := load(t, crowded)
	strict, file := capture(t, s, lab.Strict)
	if c := strict.Total; c.CNPs == 0 || c.Drops == 0 {
		t.Errorf("too little happens: %+v", c)
	}
	for _, jobs := range []int{1, 2, 5} {
		r, again := capture(t, s, lab.Options{Jobs: jobs})
		if same(t, strict, r); !bytes.Equal(file, again) {
			t.Errorf("the capture differs with %d jobs", jobs)
		}
	}
}

// Few enough to run under the race detector.
func TestShardsOfRandomFabrics(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 3))}
			text := d.scenario()
			s := load(t, text+d.upset(load(t, text)))
			same(t, runWith(t, s, lab.Strict), runWith(t, s, lab.Options{Jobs: d.in(2, 4)}))
		})
	}
}

func TestJobsAreChecked(t *testing.T) {
	for want, o := range map[string]lab.Options{"use 1 to 256": {Jobs: 257}, "--backend sim": {Jobs: 2, Backend: lab.XDP}} {
		if _, err := lab.Run(context.Background(), builtin(t, "incast"), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", o, err)
		}
	}
}
