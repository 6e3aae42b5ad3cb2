# The fabric of ecmp-collisions, with switches that send each packet to the shortest queue.
# The NICs place what comes out of order, and the collective runs near its ideal.
name: adaptive-routing
topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4}
link: {rate: 400Gbps, length: 30m}
switch:
  balance: adaptive
  ecn: {kmin: 2MB, kmax: 6MB, pmax: 5%}
nic: {profile: connectx7, mtu: 4096, reorder: true}
flows:
  - {name: gradients, collective: all-reduce, size: 64MB, among: [h1, h5, h9, h13, h2, h6, h10, h14, h3, h7, h11, h15, h4, h8, h12, h16]}
expect:
  groups.gradients.slowdown: {max: 1.1}
