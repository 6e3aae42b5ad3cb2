# A NIC that places packets out of order sends no NAK here: remove that step for it.
name: two packets change places
steps:
  - send: {packets: 10, swap: [5]}
  - expect: {frame: nak, packet: 5, within: 1ms}
  - expect: {frame: ack, packet: 10, within: 50ms}
