version: 1
name: tour
seed: 7
warmup: 20us
topology:
  leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2, uplink: {rate: 200Gbps, length: 30m, count: 2}}
link: {rate: 100Gbps, delay: 500ns}
links:
  - {between: [leaf2, h4], rate: 50Gbps}
switch:
  buffer: 12MiB
  cell: 208B
  trust: dscp
  dscp: {24: 3, 25: 3, 26: 3, 48: 6}
  pcp: {5: 3}
  ets: {0: 30%, 3: 70%, 6: strict}
  ecn:
    kmin: 10KB
    kmax: 8us
    pmax: 20%
    priorities: [0, 3]
    per_priority: {0: {kmin: 1%, kmax: 2%}}
    at: dequeue
    not_ect: pass
  pfc:
    priorities: [3]
    pause_at: 40KB
    resume_at: 30KB
    headroom: 100KB
    quanta: 4096
    refresh: 25%
    response: 100ns
    forward: false
    watchdog: {detect: 1ms, restore: 1ms, action: forward}
  lossy: {limit: 500KB, wred: {kmin: 300KB, kmax: 400KB, pmax: 5%, priorities: auto}}
nic:
  profile: connectx
  mtu: 2048
  ack_every: 4
  timeout: 200us
  retry_limit: 7
  data_dscp: 26
  trust: auto
  dscp: auto
  pcp: auto
  ets: auto
  pfc: {priorities: auto, response: 200ns}
  rx: off
  dcqcn:
    rate_timer: 20us
    alpha_timer: 1us
    cut_period: 4us
    byte_counter: off
    g: 1/64
    initial_alpha: 1023/1024
    fast_recovery_steps: 1
    ai: 500Mbps
    hai: 2Gbps
    min_rate: 10Gbps
    clamp_target: true
    clamp_after_increase: true
    cut_scale: 50%
    max_cut: 50%
    first_rate: 100%
    release: true
  cnp: {interval: 8us, scope: peer, pending: defer, dscp: 48, pcp: 6, delay: 1us, with_nak: true}
  faults: []
switches: {spine1: {pfc: {dynamic_alpha: 0.25}, ports: {leaf1/2: {ecn: off}}}}
hosts:
  h1: {nic: {profile: hpcc, dcqcn: {initial_alpha: 1, release: false}}}
  h2: {nic: {faults: [extra-cnps]}}
  h3: {nic: {rx: {rate: 80Gbps, pause_at: 50KB}, dcqcn: off}}
flows:
  - {name: bulk, from: h1..h2, to: h4, op: write, size: 200KB, start: 0s, qps: 2, message: 32KiB, dscp: auto, ecn: ect0, ip: 4, psn: 100, via: spine1}
  - {name: pull, from: h1, to: h3, op: read, size: 20KB, start: 10us, every: 30us, count: 2, qps: 1, message: 64KiB, dscp: auto, ecn: ect0, ip: 6, vlan: 10, pcp: 5, psn: 0}
  - {name: noise, from: h3, to: h1, op: udp, start: 0s, duration: 40us, rate: 5Gbps, qps: 1, message: 1KiB, dscp: 0, ecn: ect1, ip: 4}
  - {name: grads, pattern: ring-allreduce, among: h2..h3, op: send, size: 16KB, start: 0s, qps: 1, message: 64KiB, dscp: auto, ecn: ect0, ip: 4, psn: 0}
  - {name: rpc, pattern: poisson, among: h1..h2, op: write, start: 0s, duration: 20us, qps: 1, message: 64KiB, dscp: auto, ecn: ect0, ip: 4, psn: 0, load: 10%, sizes: [[1KB, 0%], [8KB, 60%], [40KB, 100%]]}
events:
  - {at: 0s, drop: {flow: bulk, psn: 105, count: 1}}
  - {at: 0s, mark: {flow: pull, psn: 3, count: 1}}
  - {at: 30us, for: 5us, pause_storm: {from: h4, priority: 3, quanta: 100, every: auto, global: false}}
  - {at: 5us, for: 10us, loss: {port: 'h3:leaf2', probability: 1%}}
  - {at: 40us, for: 10us, set: {switch: {ecn: {pmax: 100%}}}}
  - {at: 1ms, for: 10us, link_down: {between: [leaf1, spine1]}}
expect:
  verdict: lossy
  ended: finished
  flows.bulk.delivered_bytes: 200KB
  total.retransmits: {min: 1}
  ports.leaf2:h4.drop_reasons: {has: [injected], lacks: [headroom]}
assumed:
  - switch.pfc.forward
  - switch.lossy.wred.priorities
  - nic.trust
  - nic.dscp
  - nic.pcp
  - nic.ets
  - nic.pfc.priorities
  - nic.rx
  - nic.dcqcn.alpha_timer
  - nic.dcqcn.cut_period
  - nic.dcqcn.initial_alpha
  - nic.dcqcn.fast_recovery_steps
  - nic.dcqcn.clamp_after_increase
  - nic.dcqcn.cut_scale
  - nic.dcqcn.max_cut
  - nic.dcqcn.first_rate
  - nic.dcqcn.release
  - nic.cnp.pcp
  - nic.faults
  - hosts.h1.nic.dcqcn
