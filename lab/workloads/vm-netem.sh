#!/bin/bash
# Planted: 100 Redis round trips between two network namespaces, with netem delay 10 ms each way. Fixed: no delay.
# Needs: redis-server iproute2, and qemu-system-x86 busybox-static kmod cpio (for lab/labvm).
# Right answer: the network: 100 round trips of 20 ms to 10.9.0.2:6379; the server itself is quick.
# Verdict has: network ; 10\.9\.0\.2:6379
# Like the fix: network=0
# May miss: Under emulation, recording slows the computing that the fix leaves.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
in_lab_vm
modprobe -a veth sch_netem; ip netns add s; ip link add name vx0 type veth peer name vx1 netns s || exit 1
ip addr add 10.9.0.1/24 dev vx0; ip link set vx0 up; ip -n s addr add 10.9.0.2/24 dev vx1; ip -n s link set vx1 up
serve ip netns exec s redis-server --save '' --protected-mode no
await redis-cli -h 10.9.0.2 ping
d=$(pick 10ms 0ms); tc qdisc replace dev vx0 root netem delay "$d"; tc -n s qdisc replace dev vx1 root netem delay "$d"
measure redis-cli -h 10.9.0.2 -r 100 ping | grep -v PONG
