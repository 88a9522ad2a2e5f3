# shellcheck shell=bash
# Sourced by each workload: a scratch folder, servers that end with it, and one timed command.
#
#   NAME.sh slow|fixed          prints elapsed_s=
#   RECORD=/full/path.ww WHYWAIT=/full/path/whywait NAME.sh slow
set -u
V=${1:-}
[[ $V == slow || $V == fixed ]] || { echo "usage: $0 slow|fixed" >&2; exit 2; }
SCRIPT=$(realpath "$0") LIBRARY=$(realpath "${BASH_SOURCE[0]}")
T=$(mktemp -d "${TMPDIR:-/tmp}/workload.XXXXXX") || exit 1
chmod 755 "$T"
SERVERS=() STOP_SIGNAL=TERM

clean_up() {
  for server in "${SERVERS[@]}"; do
    kill -"$STOP_SIGNAL" -- "$server" 2>/dev/null
    wait "${server#-}" 2>/dev/null
  done
  cd / && rm -rf "$T"
}
trap clean_up EXIT
cd "$T" || exit 1

# pick IF_SLOW IF_FIXED
pick() { if [[ $V == slow ]]; then echo "$1"; else echo "$2"; fi; }
serve() { "$@" >>"$T/server.log" 2>&1 & SERVERS+=($!); }
# For a server that leaves its workers behind when it is killed.
serve_group() { set -m; serve "$@"; set +m; SERVERS[-1]=-$!; }
free_port() { /usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

await() {
  for _ in $(seq 400); do "$@" >/dev/null 2>&1 && return; sleep 0.05; done
  cat "$T/server.log" >&2
  exit 1
}

measure() {
  [[ -z ${RECORD:-} ]] || set -- "${WHYWAIT:-whywait}" record -o "$RECORD" -- "$@"
  local start=$EPOCHREALTIME status=0
  "$@" || status=$?
  awk -v a="$start" -v b="$EPOCHREALTIME" 'BEGIN { printf "elapsed_s=%.3f\n", b - a }'
  return $status
}

# start_postgres [OPTION...]: a new cluster, which psql and pgbench then reach with no options.
start_postgres() {
  local programs=(/usr/lib/postgresql/*/bin) as=()
  PATH=${programs[-1]}:$PATH STOP_SIGNAL=INT
  export PGHOST=$T PGUSER=bench PGDATABASE=postgres
  if ((EUID == 0)); then
    chown nobody "$T"
    as=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
  fi
  "${as[@]}" initdb -N -A trust -U bench -D "$T/db" >/dev/null 2>&1 || exit 1
  serve "${as[@]}" postgres -D "$T/db" -k "$T" -c listen_addresses= "$@"
  await pg_isready
}

# The rest of the script changes cgroups or the network, so it runs in the throw-away lab VM.
in_lab_vm() {
  [[ -z ${IN_LAB_VM:-} ]] || return 0
  cp "$SCRIPT" workload.sh && cp "$LIBRARY" lib.sh
  [[ -z ${RECORD:-} ]] || cp "${WHYWAIT:-$(command -v whywait)}" whywait
  echo "cp /lab/* /tmp; IN_LAB_VM=1 WHYWAIT=/tmp/whywait RECORD=${RECORD:+/lab/out.ww} /tmp/workload.sh $V" >guest.sh
  "$(dirname "$LIBRARY")/../labvm" -c 1 -m 1024 -t 300 "$T" guest.sh | tr -d '\r'
  [[ -z ${RECORD:-} ]] || cp out.ww "$RECORD"
  exit
}
