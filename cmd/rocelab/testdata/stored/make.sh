#!/usr/bin/env bash
# Stores one of each kind of folder, as the rocelab on the PATH writes it.
# Run it as root in a new release's folder that holds tour.yaml and the files that it names.
set -euo pipefail
[ ! -e run ] || { echo "this release is stored already; make a new folder" >&2; exit 1; }

rocelab run tour.yaml --backend sim --out run
sweep=(sweep tour.yaml --vary switch.ecn.kmin=10KB,10MB --vary switch.ecn.pmax=5%,50% --seeds 2)
rocelab "${sweep[@]}" --out sweep
rocelab "${sweep[@]}" --out shard-1 --shard 1/2
rocelab "${sweep[@]}" --out shard-2 --shard 2/2
rocelab check-nic --self --backend sim --out check-nic
rocelab check-switch --self --backend sim --skip watchdog --set switch.buffer=4MB --set switch.ecn.pmax=50% --out check-switch
unshare --mount --net rocelab up - --dilate 5000 --out up -- sleep 0.5 <<'END'
name: stored
topology: {star: 3}
link: {rate: 1G}
hosts: {h1: {netns: stored-h1, assist: true}}
flows: [{from: h2, to: h3, size: 4KB}]
END
unshare --net sh -ec '
	for port in p1 p2; do ip link add $port type veth peer name far-$port; ip link set $port up; ip link set far-$port up; done
	rocelab switch --port p1 --port p2 --set link.rate=1Gbps --duration 300ms --out switch'
rm ./*/report.html
