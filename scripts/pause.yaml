# The device must be sending in priority 3. The pause lasts 335 us at 100G, and longer on a slower link.
name: a pause stops the data, and a resume starts it
steps:
  - send: {pause: 3, quanta: 65535}
  - wait: 50us
  - expect: {frame: data, count: 0, within: 150us}
  - send: {pause: 3, quanta: 0}
  - expect: {frame: data, within: 50us}
