# The device must be sending on the first pair. A share is of its rate before the first script.
name: CNPs slow the sender for a while
steps:
  - expect: {pair: 1, rate: 100%, within: 1ms}
  - send: {pair: 1, cnp: 24, every: 60us}  # a queue pair that has been slowed before takes smaller cuts
  - expect: {pair: 1, rate: {max: 50%}, within: 100us}
  - wait: 100ms
  - expect: {pair: 1, rate: {min: 90%}, within: 1ms}
