# The 8:1 incast of the HPCC authors' ns-3 with its "dcqcn" preset, and an ACK for every packet.
duration: 190ms
warmup: 50ms
topology: {star: {hosts: 9}}
link: {rate: 100Gbps, delay: 1us}
switch:
  buffer: 32MiB
  ecn: {kmin: 400KB, kmax: 1600KB, pmax: 20%}
  pfc: {dynamic_alpha: 0.125}
nic: {profile: hpcc, mtu: 1024, ack_every: 1}
flows:
  - {from: h1..h8, to: h9}
