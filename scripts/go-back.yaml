# The device must be sending on the first pair.
name: a lost packet is sent again
steps:
  - lose: {pair: 1}
  - expect: {frame: data, packet: lost, within: 1ms}
