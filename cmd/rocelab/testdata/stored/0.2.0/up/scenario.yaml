version: 1
name: stored
seed: 1
warmup: 0s
topology: {star: {hosts: 3}}
link: {rate: 1Gbps, delay: 1us}
switch:
  buffer: 64MB
  cell: 1B
  trust: dscp
  dscp: {}
  pcp: {}
  ets: {6: strict}
  ecn: {kmin: 1us, kmax: 40us, pmax: 1%, priorities: auto, at: dequeue, not_ect: pass}
  pfc:
    priorities: [3]
    dynamic_alpha: 0.125
    resume_at: auto
    headroom: auto
    quanta: 65535
    refresh: 50%
    response: 0s
    forward: false
    watchdog: off
  lossy: {dynamic_alpha: 1, wred: off}
nic:
  profile: paper
  mtu: 1024
  ack_every: 16
  timeout: 67ms
  retry_limit: 7
  data_dscp: 26
  trust: auto
  dscp: auto
  pcp: auto
  ets: auto
  pfc: {priorities: auto, response: 0s}
  rx: off
  dcqcn:
    rate_timer: 55us
    alpha_timer: 55us
    cut_period: 0s
    byte_counter: 10MB
    g: 1/256
    initial_alpha: 1
    fast_recovery_steps: 5
    ai: 40Mbps
    hai: 200Mbps
    min_rate: 100Mbps
    clamp_target: true
    clamp_after_increase: true
    cut_scale: 50%
    max_cut: 50%
    first_rate: 100%
    release: false
  cnp: {interval: 50us, scope: qp, pending: defer, dscp: 48, pcp: 6, delay: 0s, with_nak: false}
  faults: []
hosts: {h1: {netns: stored-h1, assist: true}}
flows:
  - {name: flow1, from: h2, to: h3, op: write, size: 4KB, start: 0s, qps: 1, message: 64KiB, dscp: auto, ecn: ect0, ip: 4, psn: 0}
assumed: [seed, warmup, link.delay, switch, nic]
