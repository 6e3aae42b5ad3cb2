# Eight servers of eight 400G NICs, with NIC i of each on rail i, reduce 256 MB as NCCL would.
# Each ring keeps to one rail, so nothing crosses the spines, and the bus bandwidth is nearly that of the NICs.
name: rail-cluster
topology:
  rail: {servers: 8, rails: 8, spines: 8}
link: {rate: 400Gbps, length: 30m}
switch:
  ecn: {kmin: 2MB, kmax: 6MB, pmax: 5%}
nic: {profile: connectx7, mtu: 4096}
flows:
  - {name: gradients, collective: all-reduce, among: h1..h64, size: 256MB}
expect:
  verdict: uncongested
  groups.gradients.busbw_bps: {min: 3000Gbps}
