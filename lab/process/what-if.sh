# Workloads for --what-if, one function each: a trace, and the elapsed time with each change really made.
# shellcheck shell=bash disable=SC2154

# with_text COMMAND... : the untraced time and a recording, which `record` keeps as compressed text
with_text() {
  untraced untraced.elapsed "$@"
  trace-cmd record -C mono -b 8192 "${events[@]/#/-e}" -o "$scenario.txt.zst.dat" "$@" >/dev/null 2>&1
  file_rows "$scenario.txt.zst"
}

# changed 'CAUSE=FACTOR...' COMMAND... : the command does what that --what-if supposes
changed() { untraced "untraced.what_if $1" "${@:2}"; }

pipeline-takeover() {
  changed filter=0.25 pipeline 60 source:1000 filter:2500 sink:6000
  with_text pipeline 60 source:1000 filter:10000 sink:6000
}

pipeline-backlog() {
  export ITEM_BYTES=16
  changed sink=0.25 pipeline 60 source:6000 sink:2500
  changed source=2.5 pipeline 60 source:15000 sink:10000
  with_text pipeline 60 source:6000 sink:10000
}

# jobs_of SLOTS CC_PERCENT CODEGEN_MS LINK_MS : the arguments of a build
jobs_of() {
  echo "$1" "codegen:$3"
  for ms in 60 90 40 110 70 50 100 80 60 40; do echo "cc:$((ms * $2 / 100))"; done
  echo 'then' "ld:$4"
}

# shellcheck disable=SC2046
parallel-build() {
  changed cc=0.5 build $(jobs_of 4 50 400 80)
  changed codegen=0.1 build $(jobs_of 4 100 40 80)
  with_text build $(jobs_of 4 100 400 80)
}

# shellcheck disable=SC2046
two-slot-build() {
  changed cc=0.5 build $(jobs_of 2 50 400 80)
  changed codegen=0.1 build $(jobs_of 2 100 40 80)
  with_text build $(jobs_of 2 100 400 80)
}

tcp-one-client() {
  busybox ip link set lo up
  changed server=0.5 tcp 50 1 3000 4000
  with_text tcp 50 1 3000 8000
}

tcp-three-clients() {
  busybox ip link set lo up
  changed server=0.25 tcp 25 3 5000 2000
  changed client=0.2 tcp 25 3 1000 8000
  with_text tcp 25 3 5000 8000
}

straggler() {
  changed slow=0.2 rounds 30 slow:c4000,b quick:c10000,b
  changed quick=3 rounds 30 slow:c20000,b quick:c30000,b
  with_text rounds 30 slow:c20000,b quick:c10000,b
}

two-disks() {
  changed 254:0=0 rounds 25 left:rvdb,c1000 right:rvdc,rvdc,rvdc,rvdc,c1000
  with_text rounds 25 left:rvda,c1000 right:rvdc,rvdc,rvdc,rvdc,c1000
}

disk-then-cpus() {
  changed disk=0 rounds 20 worker-{1..4}:rvdb,j8000
  with_text rounds 20 worker-{1..4}:rvda,j8000
}

lock-convoy() {
  changed writer=0.25 rounds 30 writer:l,c3000,u,s500 reader-{1,2}:l,c3000,u,s500
  with_text rounds 30 writer:l,c12000,u,s500 reader-{1,2}:l,c3000,u,s500
}

paced() {
  changed frame=0.25 rounds 25 frame:j2500,p20000
  with_text rounds 25 frame:j10000,p20000
}

napping() {
  changed frame=0.25 rounds 25 frame:j2500,s10000
  changed timer=0.5 rounds 25 frame:j10000,s5000
  with_text rounds 25 frame:j10000,s10000
}

polling() {
  changed worker=0.5 poller 20 250
  with_text poller 20 500
}

pinned() {
  changed first=0.25 rounds 10 first:@1,c7500 second:@1,c30000
  with_text rounds 10 first:@1,c30000 second:@1,c30000
}

neighbour() {
  local job=(taskset -c 1 rounds 30 'job:c10000,s2000')
  changed noisy=0 "${job[@]}"
  rounds 1 noisy:@1,c60000000 &
  local noisy=$!
  with_text "${job[@]}"
  kill $noisy
}

work-queue() {
  changed worker=0.25 queue 60 3000 worker:3500 worker:3500 worker:3500
  with_text queue 60 3000 worker:14000 worker:14000 worker:14000
}

uneven-queue() {
  changed slow=0.25 queue 70 200 slow:5000 quick:10000
  with_text queue 70 200 slow:20000 quick:10000
}

uneven-barrier() {
  changed slow=0.5 rounds 20 slow:j8000,b quick-{1..3}:j6000,b
  with_text rounds 20 slow:j16000,b quick-{1..3}:j6000,b
}

disk-in-lock() {
  changed disk=0 rounds 40 worker-{1,2}:l,rvdb,rvdb,u,c4000
  with_text rounds 40 worker-{1,2}:l,rvdc,rvdc,u,c4000
}

steady-paced() {
  changed frame=0.5 rounds 25 frame:c5000,p16000
  with_text rounds 25 frame:c10000,p16000
}

steady-napping() {
  changed frame=0.5 rounds 25 frame:c5000,s6000
  with_text rounds 25 frame:c10000,s6000
}

two-phases() {
  changed 'disk=0 parse=0.5' rounds 10 load:rvdb,b,c3000,b parse:c5000,b,c10000,b
  with_text rounds 10 load:rvda,b,c3000,b parse:c10000,b,c20000,b
}
