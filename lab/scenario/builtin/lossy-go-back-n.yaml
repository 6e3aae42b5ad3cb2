# Four ConnectX-7s send 40 MB each through a switch with neither PFC nor ECN, whose queue of 1 MB overflows.
# After each loss a sender repeats all that followed, so the link carries mostly repeats.
name: lossy-go-back-n
topology:
  star: {hosts: 5}
link: {rate: 100Gbps, length: 30m}
switch:
  pfc: off
  ecn: off
  lossy: {limit: 1MB}
nic: {profile: connectx7, recovery: go-back-n}
flows:
  - {name: data, from: h1..h4, to: h5, size: 40MB, outstanding: 128}
expect:
  verdict: lossy
  groups.data.finished: 4
  groups.data.slowdown: {min: 3}
