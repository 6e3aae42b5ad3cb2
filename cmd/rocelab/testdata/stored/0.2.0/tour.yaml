# The syntax that came with this release, in one short run.
version: 1
name: tour
seed: 7
topology:
  rail: {servers: 3, rails: 2, spines: 2, servers_per_leaf: 2, nvlink: 1Tbps, nvlink_delay: 500ns, uplink: {count: 2}}
link: {rate: 100Gbps, length: 5m}
switch:
  chip: tomahawk3
  partitions: 2
  shared_headroom: 20MB
  threshold_cells: 4
  balance: adaptive
  flowlet_gap: 10us
  ecn: {kmin: 10KB, kmax: 100KB, pmax: 20%}
  qcn: {set_point: 30KB, weight: 2, sample: 20KB}
  pfc: {reserved: 2KB, watchdog: {detect: 1ms, restore: 1ms, poll: 100us}}
switches:
  leaf2: {balance: flowlet}
  leaf3: {balance: spray}
nic:
  profile: connectx7
  reorder: true
  recovery: selective
  recovery_window: 64
  window: 200KB
  burst: 4KB
  adaptive_timeout: 50us
  dcqcn: {loss_cut: 20%, min_alpha: 0.1}
hosts:
  h2: {nic: {controller: dctcp, dctcp: {g: 1/8, ai: 1Gbps}}}
  h4: {nic: {controller: timely, timely: {low: 10us, high: 100us}}}
  h6: {nic: {controller: qcn, qcn: {gd: 1/64}}}
flows:
  - {name: grads, collective: all-reduce, algorithm: tree, channels: 2, among: h1..h6, size: 100KB}
  - {name: experts, collective: all-to-all, pxn: false, among: h1..h4, size: 40KB}
  - {name: bulk, from: h1..h4, to: h5, size: 100KB, message: 10KB, outstanding: 4}
  - {name: trace, list: flows.txt}
events:
  - {at: 0s, drop: {to: h5, psn: next, count: 2}}
expect:
  ended: finished
  flows.bulk.delivered_bytes: 100KB
  groups.grads.busbw_bps: {min: 1Gbps}
