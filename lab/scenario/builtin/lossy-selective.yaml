# The fabric of lossy-go-back-n, with NICs that send again only what was lost.
# About as much is resent as was dropped, and the transfers end close to the time of the wire alone.
name: lossy-selective
topology:
  star: {hosts: 5}
link: {rate: 100Gbps, length: 30m}
switch:
  pfc: off
  ecn: off
  lossy: {limit: 1MB}
nic: {profile: connectx7, recovery: selective}
flows:
  - {name: data, from: h1..h4, to: h5, size: 40MB, outstanding: 128}
expect:
  verdict: lossy
  groups.data.finished: 4
  groups.data.slowdown: {max: 2}
