# Four senders under QCN overload one port of their own switch, which tells each of them by a CNM.
# It holds the queue at the set point of 26 KB with no ECN and no pause, though in unequal shares.
name: qcn
duration: 20ms
topology:
  star: {hosts: 5}
switch:
  ecn: off
  pfc: {pause_at: 600KB}
nic: {controller: qcn}
flows:
  - {name: incast, from: h1..h4, to: h5}
expect:
  verdict: healthy
  total.pause_frames: 0
  steady.queue_mean_bytes: {min: 20KB, max: 32KB}
