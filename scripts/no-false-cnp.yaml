name: only CE draws a CNP
steps:
  - send: {packets: 20, ecn: ect0}
  - send: {packets: 20, ecn: ect1}
  - send: {packets: 20, ecn: not-ect}
  - expect: {frame: cnp, count: 0, within: 1ms}
  # A device that answers nothing would pass the step above.
  - send: {packets: 20, ecn: ect1, mark: [20]}
  - expect: {frame: cnp, pair: 1, within: 1ms}
