# Sixteen ConnectX-7s send into one 400G port of a Tomahawk 5, with SONiC's buffer and default thresholds.
# Each keeps 4 messages in flight, and nothing pauses. With perftest's 128 they fill the buffer, and are then slow to recover.
name: incast-400g
duration: 10ms
topology: {star: {hosts: 17}}
link: {rate: 400Gbps, length: 30m}
switch:
  chip: tomahawk5
  ecn: {kmin: 1MiB, kmax: 2MiB, pmax: 5%}
nic: {profile: connectx7, mtu: 4096}
flows:
  - {name: write, from: h1..h16, to: h17, outstanding: 4}
expect:
  verdict: healthy
  total.drops: 0
  total.pause_frames: 0
  steady.utilization: {min: 95%}
