# A NIC as 'rocelab check-nic' measured it, for 'rocelab run --with'.
# The profile supplies all else, such as g, the alpha timer and the byte counter.
# Could not be measured: hai.
# Guessed, and able to change a verdict: profile.
nic:
  profile: paper               # the nearest: the additive step repeats
  data_dscp: 26
  cnp:
    interval: 49.9us           # ± 89 ns
    scope: qp
    pending: defer
    delay: 0                   # under 128 ns
    dscp: 48
  dcqcn:
    cut_scale: 50%             # the first cut was 50% ± 0.1%
    first_rate: 100%
    initial_alpha: 1
    rate_timer: 54.7us         # ± 670 ns
    fast_recovery_steps: 5
    ai: 40Mbps                 # ± 1.2 Mb/s
    min_rate: 100Mbps          # ± 980 Kb/s
