# Sixteen ranks reduce 64 MB round a ring whose every hop crosses the spines, which could carry it all.
# ECMP hashes several queue pairs onto one uplink while others idle, and every rank waits for those.
name: ecmp-collisions
topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4}
link: {rate: 400Gbps, length: 30m}
switch:
  ecn: {kmin: 2MB, kmax: 6MB, pmax: 5%}
nic: {profile: connectx7, mtu: 4096}
flows:
  - {name: gradients, collective: all-reduce, size: 64MB, among: [h1, h5, h9, h13, h2, h6, h10, h14, h3, h7, h11, h15, h4, h8, h12, h16]}
expect:
  groups.gradients.slowdown: {min: 1.3}
