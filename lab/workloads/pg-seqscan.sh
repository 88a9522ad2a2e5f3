#!/bin/bash
# Planted: 2 pgbench clients look rows up in a 100,000-row table with no index. Fixed: the index.
# Needs: postgresql.
# Right answer: postgres computing in ExecSeqScan / heapgettup.
# Verdict has: computing ; Exec\w*Scan|heapgettup
# Like the fix: ExecScan=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
start_postgres -c synchronous_commit=off
psql -q -c 'create table t as select g id, g n from generate_series(1,100000) g' -c "$(pick 'select' 'create index on t(id)')" -c 'vacuum analyze t' >/dev/null
printf '\\set i random(1,100000)\nselect n from t where id=:i;\n' >q.sql; sync -f .
measure pgbench -n -c 2 -t 400 -f q.sql
