# As much of the syntax as fits in one short run.
version: 1
name: tour
seed: 7
warmup: 20us
topology:
  leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2, uplink: {rate: 200G, count: 2, length: 30m}}
link: {rate: 100 Gb/s, delay: 500ns}
links:
  - {between: [leaf2, h4], rate: 50gbit}
switch:
  buffer: 12MiB
  cell: 208
  trust: dscp
  dscp: {24..26: 3, 48: 6}
  pcp: {5: 3}
  ets: {0: 30%, 3: 70%, 6: strict}
  ecn: {kmin: 10KB, kmax: 8us, pmax: 20%, priorities: [0, 3], per_priority: {0: {kmin: 1%, kmax: 2%}}, at: dequeue, not_ect: pass}
  pfc:
    priorities: [3]
    pause_at: 40 kbytes
    resume_at: 30,000
    headroom: 100KB
    quanta: 4096
    refresh: 1/4
    response: 100ns
    watchdog: {detect: 1ms, restore: 1ms, action: forward}
  lossy: {limit: 500KB, wred: {kmin: 300KB, kmax: 400KB, pmax: 0.05}}
switches:
  spine1: {pfc: {dynamic_alpha: 0.25}, ports: {leaf1/2: {ecn: off}}}
nic:
  profile: connectx
  mtu: 2048
  ack_every: 4
  timeout: 200µs
  retry_limit: 7
  data_dscp: 26
  pfc: {response: 200ns}
  dcqcn: {rate_timer: 20us, g: 1/64, ai: 500Mbps, hai: 2Gbps, min_rate: 10Gbps, byte_counter: off, clamp_target: true}
  cnp: {interval: 8us, scope: peer, pending: defer, dscp: 48, delay: 1us, with_nak: true}
hosts:
  h1: {nic: {profile: hpcc}}
  h2: {nic: {faults: [extra-cnps]}}
  h3: {nic: {dcqcn: off, rx: {rate: 80G, pause_at: 50KB}}}
flows:
  - {name: bulk, from: h1..h2, to: h4, size: 200KB, qps: 2, message: 32KiB, psn: 100, via: spine1}
  - {name: pull, from: h1, to: h3, op: read, size: 20KB, start: 10us, every: 30us, count: 2, ip: 6, vlan: 10, pcp: 5}
  - {name: noise, from: h3, to: h1, op: udp, rate: 5G, duration: 40us, dscp: 0, ecn: ect1}
  - {name: grads, pattern: ring-allreduce, among: "h2,h3", size: 16KB, op: send}
  - {name: rpc, pattern: poisson, among: h1..h2, load: 10%, sizes: sizes.txt, duration: 20us}
events:
  - {at: 0s, drop: {flow: bulk, psn: 105}}
  - {at: 0s, mark: {flow: pull, psn: 3}}
  - {at: 30us, for: 5us, pause_storm: {from: h4, priority: 3, quanta: 100}}
  - {at: 5us, for: 10us, loss: {port: "h3:leaf2", probability: 1%}}
  - {at: 40us, for: 10us, set: {switch: {ecn: {pmax: 100%}}}}
  - {at: 1ms, for: 10us, link_down: [leaf1, spine1]}
expect:
  verdict: lossy
  ended: finished
  flows.bulk.delivered_bytes: 200KB
  total.retransmits: {min: 1}
  ports.leaf2:h4.drop_reasons: {has: [injected], lacks: [headroom]}
