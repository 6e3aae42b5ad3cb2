name: one mark, one CNP
steps:
  - send: {pair: 1, packets: 20, mark: [7]}
  - expect: {frame: cnp, pair: 1, within: 200us}
  - expect: {frame: cnp, count: 0, within: 1ms}
