#!/bin/bash
# Planted: an UPDATE of a row that another session has locked, and holds for 2 s. Fixed: another row.
# Needs: mariadb-server-core mariadb-client-core.
# Right answer: the client's statement waits in mariadbd for a row lock, whose holder sleeps.
# Verdict has: mariadbd ; lock
# Like the fix: lock=0
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
options=(--no-defaults --datadir="$T/db" --user="$(id -un)" --innodb-log-file-size=4M --innodb-flush-log-at-trx-commit=0)
mariadb-install-db "${options[@]}" >server.log 2>&1 || exit 1
serve mariadbd "${options[@]}" --socket="$T/mysql.sock" --skip-networking --skip-grant-tables
sql=(mariadb --no-defaults -S "$T/mysql.sock" -e)
await "${sql[@]}" 'create database d; create table d.t(id int primary key, n int); insert into d.t values (1,0),(2,0)'
serve "${sql[@]}" 'begin; update d.t set n=1 where id=1; system touch held; do sleep(2); commit'; await test -e held
measure "${sql[@]}" "update d.t set n=2 where id=$(pick 1 2)"
