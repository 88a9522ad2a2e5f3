#!/bin/bash
# Planted: 8 pgbench clients update ONE row and hold its lock across 2 ms of application think time. Fixed: a row each (same think time).
# Needs: postgresql.
# Right answer: backends queue on a row lock (XactLockTableWait / heap_acquire_tuplock under heap_update), held by a session idle in transaction.
# Verdict has: row lock
# Like the fix: lock=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
start_postgres -c synchronous_commit=off
psql -qc 'create table t(id int primary key, n int); insert into t select g,0 from generate_series(0,7) g'
printf 'begin;\nupdate t set n=n+1 where id=%s;\n\\sleep 2 ms\ncommit;\n' "$(pick 0 :client_id)" >q.sql; sync -f .
measure pgbench -n -c 8 -t 120 -f q.sql
