#!/bin/bash
# Planted: a deploy script polls with `sleep 1` for a helper that is ready after 0.1 s, twice, then runs 400 short commands,
#   and has one needed `sleep 0.3`. Fixed: it polls with `sleep 0.01`.
# Needs: bash coreutils.
# Right answer: `sleep 1` in wait_ready (line 2), not the `sleep 0.3`.
# Verdict has: `sleep 1`
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >deploy.sh <<'E'
#!/bin/bash
wait_ready() { until [ -e "$1" ]; do sleep "$POLL"; done; }
for s in db web; do (sleep 0.1; touch $s.ready) & wait_ready $s.ready; done
for i in $(seq 200); do n=$(basename /a/b/$i); echo $n | cat >/dev/null; done
sleep 0.3
E
chmod +x deploy.sh; POLL=$(pick 1 0.01); export POLL
measure ./deploy.sh
