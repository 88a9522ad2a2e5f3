# shellcheck shell=bash disable=SC2154,SC2034  # the variables are shared with host.sh
# The guest's devices, and a function for each scenario, which gets the scenario's name.

ip link set lo up
for i in 0 1; do ip tuntap add "tap$i" mode tap && ip addr add "192.168.7$i.1/24" dev "tap$i" && ip link set "tap$i" up; done
sysctl -qw net.ipv6.conf.all.disable_ipv6=1
qemu_args+=(-netdev "tap,id=user,ifname=tap0,script=no,downscript=no" -device "virtio-net-pci,netdev=user,romfile="
  -netdev "tap,id=vhost,ifname=tap1,script=no,downscript=no,vhost=on" -device "virtio-net-pci,netdev=vhost,romfile=")
/tmp/peer echo 0 7000 &
/tmp/peer echo 80 7001 &
qemu-storage-daemon --daemonize --blockdev null-co,node-name=z,read-zeroes=on \
  --nbd-server addr.type=inet,addr.host=127.0.0.1,addr.port=10809 --export nbd,id=z,node-name=z

host_disk fast 0 && host_disk slow 80000 && host_disk brief 700 && host_disk medium 40000 && host_disk lower 0
host_disk shared 40000
host_disk memory 100000 0 512 && echo 0 >/sys/block/memory/queue/read_ahead_kb
dmsetup create --noudevsync mapped --table '0 131072 linear /dev/lower 0' && dmsetup mknodes
guest_disk vda "$(direct fast native)"
guest_disk vdb "$(direct slow native)"
guest_disk vdc "$(direct brief native)"
guest_disk vdd "$(direct dm-0 threads)"
guest_disk vde nbd,server.type=inet,server.host=127.0.0.1,server.port=10809,export=z,read-only=on
qemu_args+=(-object "throttle-group,id=limit,x-iops-total=12" -blockdev "null-co,node-name=unlimited")
guest_disk vdf throttle,throttle-group=limit,file=unlimited
guest_disk vdg "$(direct medium io_uring)"
guest_disk vdh "$(direct shared threads)" ioeventfd=off
truncate -s 16M /tmp/handover && guest_disk vdi file,filename=/tmp/handover
qemu_args+=(-object "memory-backend-file,id=file,mem-path=/dev/memory,size=512M,share=on"
  -device "ivshmem-plain,memdev=file,addr=1e")
host_disk swap 40000 1 && mkswap -q /dev/swap && sysctl -qw vm.page-cluster=0
qemu_args+=(-object "memory-backend-file,id=swappable,mem-path=/tmp/swappable,size=512M,share=on"
  -device "ivshmem-plain,memdev=swappable,addr=1d")

delayed() { # NAME INTERFACE DELAY WORK
  baseline "$4"
  tc qdisc add dev "$2" root netem delay "${@:3:1}" "${jitter[@]}"
  prepare "$4" && planted "$1" && truth "$1"
  tc qdisc del dev "$2" root
}
jitter=()
scenario_net_vhost() { delayed "$1" tap1 80ms 'ask 40 192.168.71.1 7000'; }
scenario_net_peer() { compare "$1" 'ask 40 192.168.70.1 7000' 'ask 40 192.168.70.1 7001'; }
scenario_nbd() { delayed "$1" lo 40ms 'read 40 /dev/vde'; }
scenario_iops_limit() { compare "$1" 'read 40 /dev/vda' 'read 40 /dev/vdf'; }
# The emulator's drift between two runs outweighs such a disk, so the two disks take turns in one.
scenario_disk_700us() {
  baseline 'read 300 /dev/vda /dev/vda' && prepare 'read 300 /dev/vdc /dev/vda' && planted "$1" && truth "$1" "$waited"
}

touch_twice() { # NAME PCI_SLOT PAGES: the second run finds the pages in the host's memory
  local work="touch $3 /sys/bus/pci/devices/0000:00:$2.0/resource2" slow_elapsed slow_waited
  in_guest "echo 1 >/sys/bus/pci/devices/0000:00:$2.0/enable"
  prepare "$work" && planted "$1"
  slow_elapsed=$elapsed slow_waited=$waited
  baseline "$work"
  elapsed=$slow_elapsed waited=$slow_waited
  truth "$1"
}
scenario_file_memory() { touch_twice "$1" 1e 30; }
scenario_swap() { # the pages belong to a cgroup of their own, so nothing else is swapped out
  local owner=/sys/fs/cgroup/swapped page
  mkdir "$owner" && swapon /dev/swap
  (
    echo 0 >"$owner/cgroup.procs"
    for page in {0..60}; do echo x | dd of=/tmp/swappable bs=8M seek="$page" conv=notrunc status=none; done
  )
  for _ in 1 2 3; do echo 64M >"$owner/memory.reclaim" 2>/dev/null || sleep 1; done
  touch_twice "$1" 1d 60 && swapoff /dev/swap
}

scenario_asleep() { baseline 'sleep 3000' && prepare 'sleep 3000' && planted "$1" && truth "$1" 0; }
scenario_write_back() {
  baseline 'sleep 3000 /dev/vda' && prepare 'sleep 3000 /dev/vdb' && planted "$1" && truth "$1"
}

scenario_cpu_limit() {
  baseline 'count 600' && prepare 'count 600'
  limit() { echo "$1 100000" >"$cgroup/cpu.max"; }
  throttled() { awk '$1 == "throttled_usec" { print $2 }' "$cgroup/cpu.stat"; }
  local before
  taskset -apc 1 "$vm" >/dev/null # throttled time is summed over CPUs
  before=$(throttled)
  planted "$1" limit 30000
  limit max && taskset -apc 0,1 "$vm" >/dev/null
  truth "$1" $(($(throttled) - before))
}

# Each spins for a lock that the other holds while it is off the CPU.
scenario_shared_cpu() {
  baseline 'alternate 300' && prepare 'alternate 300'
  taskset -apc 1 "$vm" >/dev/null && planted "$1" && taskset -apc 0,1 "$vm" >/dev/null
  truth "$1"
}

hold() { # STOP_COMMAND GO_COMMAND
  local start
  sleep 0.2 && eval "$1" && start=$(microseconds)
  sleep 3 && eval "$2" && held=$(($(microseconds) - start))
}
interrupted() { # NAME WORK STOP_COMMAND GO_COMMAND
  baseline "$2" && prepare "$2" && planted "$1" hold "$3" "$4" && truth "$1" "$held"
}
scenario_paused() { interrupted "$1" 'count 400' 'monitor stop' 'monitor cont'; }
scenario_frozen() { interrupted "$1" 'count 400' "echo 1 >$cgroup/cgroup.freeze" "echo 0 >$cgroup/cgroup.freeze"; }

# The recording begins after the trouble does, and ends before it is over.
look() { sleep 1 && record_on "$1" && sleep 3 && record_off "$1" && eval "$2"; }
stuck() { # NAME WORK STOP_COMMAND GO_COMMAND
  baseline "$2" && prepare "$2" && eval "$3" && go look "$1" "$4" && truth "$1" 3000000
}
scenario_stuck_disk() {
  stuck "$1" 'read 100 /dev/vdd' 'dmsetup suspend --noudevsync --nolockfs mapped' 'dmsetup resume --noudevsync mapped'
}
scenario_stuck_paused() { stuck "$1" 'count 100' 'monitor stop' 'monitor cont'; }

# `perf kvm stat` runs around the recording, while the guest is paused, so both see the same exits.
scenario_exits() {
  local record_options=(--exits) perf
  baseline 'read 50 /dev/vda' && prepare 'read 50 /dev/vda' && monitor stop && sleep 1
  perf record -a -q -B -N --no-bpf-event -m 4096 -e kvm:kvm_entry -e kvm:kvm_exit -o /tmp/perf.data \
    -- sh -c 'echo >/tmp/on; read _ </tmp/perf-off' &
  perf=$! && started
  record_on "$1" && go monitor cont && monitor stop && sleep 1 && record_off "$1"
  echo >/tmp/perf-off && wait "$perf" && monitor cont
  perf kvm -i /tmp/perf.data stat report >"out/$1.perf-kvm.txt" 2>&1
  truth "$1" 0
}

# whywait records in the guest too, which hands its file over on a disk.
guest_record_on() {
  in_guest 'mkdir -p /tmp; mkfifo /on /off'
  while_patching '/whywait record -a -F 0 --unwind none -o /guest.ww -- sh -c "echo >/on; read x </off" & read x </on'
}
guest_record_off() { # NAME
  while_patching 'echo >/off; wait; rm /on /off; tar cf /dev/vdi -C / guest.ww; sync'
  tar xOf /tmp/handover >"out/$1.guest.ww"
}
scenario_guest_disk() {
  baseline 'read 40 /dev/vda' && guest_record_on && record_on "$1"
  prepare 'read 40 /dev/vdb' && go && record_off "$1"
  truth "$1" && guest_record_off "$1"
}
scenario_guest_neighbour() {
  local vcpu hog before after
  vcpu=$(vcpu_tid 0)
  baseline 'count 2500' && guest_record_on && prepare 'count 2500' && record_on "$1"
  taskset -pc 1 "$vcpu" >/dev/null
  taskset -c 1 /tmp/hog -c 'while :; do :; done' &
  hog=$!
  read -r _ before _ <"/proc/$vm/task/$vcpu/schedstat"
  go
  read -r _ after _ <"/proc/$vm/task/$vcpu/schedstat"
  kill "$hog" && taskset -pc 0,1 "$vcpu" >/dev/null && record_off "$1"
  truth "$1" $(((after - before) / 1000)) && guest_record_off "$1"
}

scenario_net_jitter() {
  local jitter=(30ms)
  delayed "$1" tap0 70ms 'ask 40 192.168.70.1 7000'
}
scenario_net_vhost_peer() { compare "$1" 'ask 40 192.168.71.1 7000' 'ask 40 192.168.71.1 7001'; }
scenario_io_uring() { compare "$1" 'read 60 /dev/vda' 'read 60 /dev/vdg'; }
scenario_no_ioeventfd() { compare "$1" 'read 60 /dev/vda' 'read 60 /dev/vdh'; }
scenario_sigstop() { interrupted "$1" 'count 400' "kill -STOP $vm" "kill -CONT $vm"; }

scenario_io_max() {
  limit() { echo "$(</sys/block/fast/dev) riops=$1" >"$cgroup/io.max"; }
  baseline 'read 60 /dev/vda' && limit 15 && prepare 'read 60 /dev/vda' && planted "$1" && limit max
  truth "$1"
}
# The disk's thread shares its CPU with a real-time task that leaves it a moment now and then.
scenario_starved_device() {
  local iothread hog
  iothread=$(grep -l '^IO io' /proc/"$vm"/task/*/comm | cut -d/ -f5)
  taskset -apc 0 "$vm" >/dev/null && taskset -pc 0 $$ >/dev/null && taskset -pc 1 "$iothread" >/dev/null
  baseline 'read 200 /dev/vda' && prepare 'read 200 /dev/vda' && record_on "$1"
  taskset -c 1 chrt -f 1 /tmp/burner burn 30 &
  hog=$!
  go && kill "$hog" && record_off "$1"
  taskset -apc 0,1 "$vm" >/dev/null && taskset -pc 0,1 $$ >/dev/null
  truth "$1"
}
scenario_net_shaped() { # a reply is 50 bytes, so 12.5 pass in a second
  baseline 'ask 50 192.168.71.1 7000'
  tc qdisc add dev tap1 root tbf rate 5kbit burst 100 limit 10000
  prepare 'ask 50 192.168.71.1 7000' && planted "$1" && truth "$1"
  tc qdisc del dev tap1 root
}
scenario_nbd_stall() {
  local server
  server=$(pidof qemu-storage-daemon)
  interrupted "$1" 'read 400 /dev/vde' "kill -STOP $server" "kill -CONT $server"
}
scenario_disk_stall() {
  interrupted "$1" 'read 400 /dev/vdd' 'dmsetup suspend --noudevsync --nolockfs mapped' 'dmsetup resume --noudevsync mapped'
}
