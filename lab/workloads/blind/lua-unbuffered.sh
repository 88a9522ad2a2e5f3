#!/bin/bash
# Planted: a Lua script writes a million short lines to an unbuffered file. Fixed: it is buffered.
# Needs: lua5.4.
# Right answer: the time is the kernel's, in write on events.log.
# Verdict has: write ; events\.log
# Like the fix: events.log=0
# May miss: The file's share leaves out the time in libc and in entering the kernel, which buffering also saves.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
cat >app.lua <<'E'
local log = io.open("events.log", "w")
log:setvbuf(arg[1])
for _ = 1, 1000000 do log:write("event\n") end
E
measure lua5.4 app.lua "$(pick no full)"
