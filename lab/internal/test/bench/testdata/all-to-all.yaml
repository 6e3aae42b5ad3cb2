# 999,000 flows, all of them open at once.
duration: 5us
topology: {leaf_spine: {leaves: 32, spines: 8, hosts_per_leaf: 32}}
flows: [{pattern: all-to-all, among: h1..h1000, size: 10KB}]
