version: 1
name: tour
seed: 7
warmup: 0s
topology:
  rail:
    servers: 3
    rails: 2
    spines: 2
    servers_per_leaf: 2
    nvlink: 1Tbps
    nvlink_delay: 500ns
    uplink: {count: 2}
link: {rate: 100Gbps, length: 5m}
switch:
  chip: tomahawk3
  buffer: 38462204B
  cell: 254B
  partitions: 2
  shared_headroom: 20MB
  threshold_cells: 4
  balance: adaptive
  flowlet_gap: 10us
  trust: dscp
  dscp: {}
  pcp: {}
  ets: {6: strict}
  ecn: {kmin: 10KB, kmax: 100KB, pmax: 20%, priorities: auto, at: dequeue, not_ect: pass}
  pfc:
    priorities: [3]
    dynamic_alpha: 0.25
    resume_at: auto
    headroom: auto
    reserved: 2KB
    quanta: 65535
    refresh: 50%
    response: 0s
    forward: false
    watchdog: {detect: 1ms, restore: 1ms, poll: 100us, action: drop}
  lossy: {dynamic_alpha: 2, wred: off}
  qcn: {priorities: auto, set_point: 30KB, weight: 2, sample: 20KB}
nic:
  profile: connectx7
  mtu: 1024
  ack_every: 16
  timeout: 67ms
  retry_limit: 7
  adaptive_timeout: 50us
  recovery: selective
  recovery_window: 64
  reorder: true
  window: 200KB
  burst: 4KB
  data_dscp: 26
  trust: auto
  dscp: auto
  pcp: auto
  ets: auto
  pfc: {priorities: auto, response: 0s}
  rx: off
  dcqcn:
    rate_timer: 300us
    alpha_timer: 1us
    cut_period: 4us
    byte_counter: 2097088B
    g: 5/1024
    initial_alpha: 1023/1024
    min_alpha: 0.1
    fast_recovery_steps: 1
    ai: 5Mbps
    hai: 50Mbps
    min_rate: 1Mbps
    clamp_target: false
    clamp_after_increase: true
    cut_scale: 50%
    max_cut: 50%
    first_rate: 100%
    release: true
    loss_cut: 20%
  cnp:
    interval: 4us
    scope: port
    pending: discard
    dscp: 48
    pcp: 6
    delay: 0s
    with_nak: true
  faults: []
  controller: dcqcn
  dctcp: {g: 1/16, ai: 615Mbps, min_rate: auto, window: auto}
  timely:
    low: 50us
    high: 500us
    min_rtt: 20us
    alpha: 0.875
    beta: 0.8
    ai: auto
    hai: auto
    min_rate: auto
  qcn:
    timer: 15ms
    byte_counter: 150KB
    threshold: 5
    ai: 5Mbps
    hai: 50Mbps
    min_rate: 10Mbps
    gd: 1/128
    max_cut: 50%
switches: {leaf2: {balance: flowlet}, leaf3: {balance: spray}}
hosts:
  h2: {nic: {controller: dctcp, dctcp: {g: 1/8, ai: 1Gbps}}}
  h4: {nic: {controller: timely, timely: {low: 10us, high: 100us}}}
  h6: {nic: {controller: qcn, qcn: {gd: 1/64}}}
flows:
  - {name: grads, collective: all-reduce, algorithm: tree, channels: 2, pxn: true, among: h1..h6, op: write, size: 100KB, start: 0s, qps: 1, outstanding: off, message: 64KiB, dscp: auto, ecn: ect0, ip: 4, psn: 0}
  - {name: experts, collective: all-to-all, algorithm: ring, channels: auto, pxn: false, among: h1..h4, op: write, size: 40KB, start: 0s, qps: 1, outstanding: off, message: 64KiB, dscp: auto, ecn: ect0, ip: 4, psn: 0}
  - {name: bulk, algorithm: ring, channels: auto, pxn: true, from: h1..h4, to: h5, op: write, size: 100KB, start: 0s, qps: 1, outstanding: 4, message: 10KB, dscp: auto, ecn: ect0, ip: 4, psn: 0}
  - {name: trace, algorithm: ring, channels: auto, pxn: true, op: write, start: 0s, qps: 1, outstanding: off, message: 64KiB, dscp: auto, ecn: ect0, ip: 4, psn: 0, list: [[h1, h4, 20KB, 0s], [h6, h3, 30KB, 0s]]}
events:
  - {at: 0s, drop: {to: h5, psn: next, count: 2}}
expect: {ended: finished, flows.bulk.delivered_bytes: 100KB, groups.grads.busbw_bps: {min: 1Gbps}}
assumed:
  - warmup
  - switch.buffer
  - switch.cell
  - switch.trust
  - switch.dscp
  - switch.pcp
  - switch.ets
  - switch.ecn.priorities
  - switch.ecn.at
  - switch.ecn.not_ect
  - switch.pfc.priorities
  - switch.pfc.dynamic_alpha
  - switch.pfc.resume_at
  - switch.pfc.headroom
  - switch.pfc.quanta
  - switch.pfc.refresh
  - switch.pfc.response
  - switch.pfc.forward
  - switch.pfc.watchdog.action
  - switch.lossy
  - switch.qcn.priorities
  - nic.mtu
  - nic.ack_every
  - nic.timeout
  - nic.retry_limit
  - nic.data_dscp
  - nic.trust
  - nic.dscp
  - nic.pcp
  - nic.ets
  - nic.pfc
  - nic.rx
  - nic.dcqcn.rate_timer
  - nic.dcqcn.alpha_timer
  - nic.dcqcn.cut_period
  - nic.dcqcn.byte_counter
  - nic.dcqcn.g
  - nic.dcqcn.initial_alpha
  - nic.dcqcn.fast_recovery_steps
  - nic.dcqcn.ai
  - nic.dcqcn.hai
  - nic.dcqcn.min_rate
  - nic.dcqcn.clamp_target
  - nic.dcqcn.clamp_after_increase
  - nic.dcqcn.cut_scale
  - nic.dcqcn.max_cut
  - nic.dcqcn.first_rate
  - nic.dcqcn.release
  - nic.cnp
  - nic.faults
  - nic.controller
  - nic.dctcp
  - nic.timely
  - nic.qcn
