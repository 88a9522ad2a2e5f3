#!/bin/bash
# Planted: 40 asyncio tasks each await 200 ms (fine), and call a blocking time.sleep(0.04) in legacy_lookup(). Fixed: awaited instead.
# Needs: python3.
# Right answer: time.sleep in legacy_lookup blocks the loop; the epoll wait is not the problem.
# Verdict has: legacy_lookup
# Like the fix: legacy_lookup=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >app.py <<'E'
import sys, asyncio, time
async def legacy_lookup():
    if sys.argv[1]=='slow': time.sleep(0.04)
    else: await asyncio.sleep(0.04)
async def handle():
    await asyncio.sleep(0.2); await legacy_lookup(); await asyncio.sleep(0.3)
async def main(): await asyncio.gather(*(handle() for _ in range(40)))
asyncio.run(main())
E
measure /usr/bin/python3 app.py "$V"
