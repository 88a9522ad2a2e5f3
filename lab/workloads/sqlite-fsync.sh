#!/bin/bash
# Planted: 2,000 autocommit INSERTs, each with its journal and fdatasyncs. Fixed: PRAGMA synchronous=OFF (the same work, no syncs).
# Needs: sqlite3; TMPDIR on a real disk.
# Right answer: fdatasync() of app.db-journal and app.db, 4 per INSERT; use one transaction or WAL.
# Verdict has: fdatasync ; app\.db
# Like the fix: fdatasync=0
# May miss: A journal that is never synced is also cheaper to create and delete, which the trace cannot show.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
{ echo "PRAGMA synchronous=$(pick FULL OFF); create table t(a,b);"; for i in $(seq 2000); do echo "insert into t values($i,'x');"; done; } >in.sql; sync -f .
measure sqlite3 app.db '.read in.sql'
