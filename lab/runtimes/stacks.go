// Blocks in a system call below an inlined function, and prints what Go itself says of the stack.
// Then computes in a function that has no frame, and in assembly that overwrites the frame pointer.
package main

import (
	"crypto/sha512"
	"fmt"
	"runtime"
	"syscall"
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
	block := make([]byte, 1<<20)
	for i := 0; i < 40; i++ {
		cache.sum = leaf(cache.sum) + uint64(sha512.Sum512(block)[0])
	}
}

func main() {
	cache := Cache{1}
	cache.Get()
	cache.Fill()
}
