# Many short flows, so that whatever is kept for each one shows as memory.
topology: {star: {hosts: 8}}
flows:
  - {pattern: poisson, among: h1..h8, load: 50%, sizes: [[1KB, 0%], [10KB, 40%], [100KB, 80%], [1MB, 100%]]}
