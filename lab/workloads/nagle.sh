#!/bin/bash
# Planted: Python's stock http.server with keep-alive writes headers and body apart, so Nagle meets delayed ACK: 40 ms a request, 50 requests.
#   Fixed: TCP_NODELAY on the server.
# Needs: python3.
# Right answer: 49 waits of 40 ms for the delayed-ACK timer; set TCP_NODELAY on the server or write once.
# Verdict has: times 4\d ; TCP_NODELAY
# Like the fix: network=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >server.py <<'E'
import sys, http.server, socketserver
class H(http.server.BaseHTTPRequestHandler):
    protocol_version='HTTP/1.1'; disable_nagle_algorithm=sys.argv[1]=='fixed'
    def do_GET(s): s.send_response(200); s.send_header('Content-Length','2'); s.end_headers(); s.wfile.write(b'ok')
    def log_message(*a): pass
s=socketserver.TCPServer(('127.0.0.1',0),H); open('port','w').write(str(s.server_address[1])); s.serve_forever()
E
cat >client.py <<'E'
import http.client
c=http.client.HTTPConnection('127.0.0.1',int(open('port').read()))
for i in range(50): c.request('GET','/'); c.getresponse().read()
E
serve /usr/bin/python3 server.py "$V"; await test -s port
measure /usr/bin/python3 client.py
