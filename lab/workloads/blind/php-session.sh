#!/bin/bash
# Planted: ab sends 4 requests at a time to PHP's 4 workers, all with one session, whose file each locks for its 50 ms.
#   Fixed: session_write_close() comes first.
# Needs: php-cli apache2-utils.
# Right answer: the workers take turns at the lock on the session's file.
# Verdict has: lock on \S*sess_shared
# Like the fix: lock=0
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
port=$(free_port)
echo "<?php session_id('shared'); session_start(); $(pick '' 'session_write_close();') usleep(50000);" >index.php
PHP_CLI_SERVER_WORKERS=4 serve_group php -d session.save_path="$T" -S "127.0.0.1:$port"
await ab -n 1 "http://127.0.0.1:$port/"
measure ab -q -n 40 -c 4 "http://127.0.0.1:$port/"
