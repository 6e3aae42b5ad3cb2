# 128 hosts: 148 namespaces and 384 sockets on the xdp backend.
duration: 1s
topology: {leaf_spine: {leaves: 16, spines: 4, hosts_per_leaf: 8}}
flows:
  - {pattern: permutation, among: h1..h128}
