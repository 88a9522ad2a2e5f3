#!/bin/bash
# Planted: a script calls two loopback services with curl; the one on the second port answers 1.5 s late (one request). Fixed: it answers at once.
# Needs: python3 curl.
# Right answer: curl waited for 127.0.0.1:PORT (billing-svc, pid N), which slept.
# Verdict has: 127\.0\.0\.1:\d+ ; billing-svc
# Like the fix: billing-svc=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >auth-svc <<'E'
#!/usr/bin/python3
import socket, sys, time
s=socket.create_server(('127.0.0.1',0)); open(sys.argv[1],'w').write(str(s.getsockname()[1]))
while True:
    c,_=s.accept(); c.recv(4096); time.sleep(float(sys.argv[2])); c.sendall(b'HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n'); c.close()
E
chmod +x auth-svc; cp auth-svc billing-svc; serve ./auth-svc p1 0.1; serve ./billing-svc p2 "$(pick 1.5 0)"; await test -s p1; await test -s p2
measure curl -s --noproxy '*' "http://127.0.0.1:$(<p1)/" "http://127.0.0.1:$(<p2)/"
