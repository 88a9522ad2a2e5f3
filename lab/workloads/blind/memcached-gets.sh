#!/bin/bash
# Planted: a Perl client fetches 60,000 keys from memcached one by one. Fixed: 500 keys a request.
# Needs: memcached perl.
# Right answer: tens of thousands of round trips to memcached's socket; batch them.
# Verdict has: memcached ; \d\d,\d{3} (times|round trips)
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
serve memcached -u "$(id -un)" -t 1 -s "$T/memcached.sock"; await test -S memcached.sock
cat >client.pl <<'E'
use IO::Socket::UNIX;
my ($batch, $s) = ($ARGV[0], IO::Socket::UNIX->new(Peer => "memcached.sock"));
for (1 .. 60000 / $batch) { print $s "get " . join(" ", map { "key$_" } 1 .. $batch) . "\r\n"; <$s> }
E
measure perl client.pl "$(pick 1 500)"
