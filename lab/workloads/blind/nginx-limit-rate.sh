#!/bin/bash
# Planted: wget fetches 4 MB from nginx, which has limit_rate 2m. Fixed: no limit.
# Needs: nginx-light wget.
# Right answer: wget waits for that address, where nginx sits out a timer between writes.
# Verdict has: 127\.0\.0\.1:\d+ ; nginx ; time(r|out)
# Like the fix: nginx=0
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
port=$(free_port); head -c 4M /dev/zero >big.iso
cat >nginx.conf <<E
daemon off; pid nginx.pid; error_log stderr; events {}
http { access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:$port; root $T; limit_rate $(pick 2m 0); } }
E
serve /usr/sbin/nginx -p "$T" -c nginx.conf; await test -s nginx.pid
measure wget -q --no-proxy -O /dev/null "http://127.0.0.1:$port/big.iso"
