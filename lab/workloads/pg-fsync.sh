#!/bin/bash
# Planted: pgbench, one client, one small INSERT per commit, synchronous_commit=on. Fixed: off. The server is started apart from the client.
# Needs: postgresql; TMPDIR on a real disk.
# Right answer: fdatasync() of pg_wal/0000..., from XLogFlush at commit.
# Verdict has: fdatasync ; pg_wal
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
start_postgres -c synchronous_commit="$(pick on off)"
psql -qc 'create table t(a int)'; echo 'insert into t values(1);' >q.sql; sync -f .
measure pgbench -n -M prepared -c 1 -t 8000 -f q.sql
