# A switch as 'rocelab check-switch' measured it, for --with.
# The curve and the lines are those of DSCP 26.
# Could not be measured: watchdog.
switch:
  cell: 1
  threshold_cells: 1         # the thresholds were measured as the chip rounds them
  buffer: 4060302B           # from alpha and the pause line
  partitions: 1              # that is all that one port can draw on
  ecn:
    kmin: 12354B               # ± 370 B
    kmax: 500103B              # ± 2.5 KB
    pmax: 49.8%                # ± 1.6%
    at: dequeue
    not_ect: pass
  pfc:
    priorities: [3]
    dynamic_alpha: 0.123       # ± 0.005
    reserved: 0B               # not measured: the buffer above allows for this much
    headroom: 28779B           # ± 550 B
