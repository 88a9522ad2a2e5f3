#!/bin/bash
# Planted: 16 goroutines hold one sync.Mutex across a 2 ms call (main.fetch) in main.(*Cache).Get. Fixed: the call is outside the lock.
# Needs: golang-go.
# Right answer: the mutex in main.(*Cache).Get, held across main.fetch.
# Verdict has: goroutines
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >main.go <<'E'
package main
import ("os"; "sync"; "time")
type Cache struct{ mu sync.Mutex; n int }
//go:noinline
func fetch() { time.Sleep(2*time.Millisecond) }
//go:noinline
func (c *Cache) Get(slow bool) { if !slow { fetch() }; c.mu.Lock(); if slow { fetch() }; c.n++; c.mu.Unlock() }
func main() { var c Cache; var wg sync.WaitGroup
  for i := 0; i < 16; i++ { wg.Add(1); go func() { defer wg.Done(); for k := 0; k < 60; k++ { c.Get(os.Args[1] == "slow") } }() }
  wg.Wait() }
E
GOTOOLCHAIN=local GOPROXY=off CGO_ENABLED=0 go build -o app main.go || exit 1
measure ./app "$V"
