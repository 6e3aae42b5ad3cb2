# In a rail cluster of 32 NICs, the cable of h13 has come up at 200G instead of 400G.
# Two of the sixteen rings cross it, and the whole job waits for them.
name: slow-link
topology:
  rail: {servers: 4, rails: 8, spines: 4}
link: {rate: 400Gbps, length: 30m}
links:
  - {between: [h13, leaf5], rate: 200Gbps}
switch:
  ecn: {kmin: 2MB, kmax: 6MB, pmax: 5%}
nic: {profile: connectx7, mtu: 4096}
flows:
  - {name: gradients, collective: all-reduce, among: h1..h32, size: 256MB}
expect:
  groups.gradients.busbw_bps: {max: 1600Gbps}
  findings: {has: [slow-collective]}
