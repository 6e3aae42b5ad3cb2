# A NIC that places packets out of order takes so short a gap for no loss: send more than its window.
name: one NAK for a gap
steps:
  - send: {packets: 10, drop: [4]}
  # rocelab goes back when the NAK comes, and sends packets 4 to 10 again. On a cable that takes a while.
  - expect: {frame: nak, packet: 4, syndrome: 0x60, within: 1ms}
  - expect: {frame: ack, packet: 10, within: 50ms}
  - expect: {frame: nak, count: 0, within: 1ms}
