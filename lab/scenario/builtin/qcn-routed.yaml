# The senders of qcn are now a routed hop from the congested port, so its CNMs end at the router, and PFC takes over.
# ECN's marks travel on with the data: add --set nic.controller=dcqcn, and the pauses end.
name: qcn-routed
duration: 60ms
topology:
  leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 4, uplink: {rate: 400Gbps}}
switch:
  ecn: {kmin: 12.5KB, kmax: 500KB}
  pfc: {pause_at: 1MB}
nic: {controller: qcn}
flows:
  - {name: incast, from: h1..h4, to: h5}
expect:
  findings: {has: [qcn-routed]}
