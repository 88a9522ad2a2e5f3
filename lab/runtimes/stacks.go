// Blocks in a system call below an inlined function, and prints what Go itself says of the stack.
// Then computes in a function that has no frame.
package main

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
)

type Cache struct{ sum uint64 }

//go:noinline
func nap() {
	counters := make([]uintptr, 16)
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		fmt.Println(frame.Function, frame.Line)
	}
	syscall.Nanosleep(&syscall.Timespec{Nsec: 20e6}, nil)
}

func inlined() { nap() }

//go:noinline
func (cache *Cache) Get() { inlined() }

//go:noinline
func leaf(x uint64) uint64 {
	for i := 0; i < 1e6; i++ {
		x = x*31 + x>>7
	}
	return x
}

//go:noinline
func (cache *Cache) Fill() {
	for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
		cache.sum = leaf(cache.sum)
	}
}

func main() {
	cache := Cache{1}
	cache.Get()
	cache.Fill()
}
