# 2 MB from each host to another, on PFC alone. The benchmark also runs it with k: 16.
topology: {fat_tree: {k: 8}}
link: {rate: 100Gbps, delay: 1us}
switch: {ecn: off, pfc: {pause_at: 61440, resume_at: 49152}}
nic: {dcqcn: off, ack_every: 1, mtu: 4096}
flows: [{pattern: permutation, among: h1..h128, size: 2MB}]
