# Two sites are joined by 80 km of 100G, where a round trip takes 0.8 ms and holds 10 MB.
# Two senders overload it. A mark takes that long to tell, so the ramp is of megabytes, and so is the headroom.
name: long-haul
duration: 160ms
links:
  - {between: [near, h1..h2]}
  - {between: [near, far], length: 80km}
  - {between: [far, h3]}
link: {rate: 100Gbps, length: 5m}
switch:
  buffer: 64MB
  ecn: {kmin: 1MB, kmax: 12MB, pmax: 2%}
  pfc: {dynamic_alpha: 1}
nic: {profile: connectx7, mtu: 4096}
flows:
  - {name: copy, from: h1..h2, to: h3, qps: 4, outstanding: 128}
expect:
  verdict: healthy
  total.drops: 0
  steady.utilization: {min: 95%}
