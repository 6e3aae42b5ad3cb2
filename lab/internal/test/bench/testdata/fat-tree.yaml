# 1,024 hosts at half load. Flows of 1 KB to 1 MB reach that load well within the run.
duration: 2ms
topology: {fat_tree: {k: 16}}
flows:
  - {pattern: poisson, among: h1..h1024, load: 50%, sizes: [[1KB, 0%], [10KB, 40%], [100KB, 80%], [1MB, 100%]]}
