// Asks a back end for each request. One goroutine writes the call and another reads its answer, as
// in net/http, so a request moves between threads.
package main

import (
	"net"
	"os"
)

func relay(from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 4096)
	for size, err := from.Read(buffer); err == nil; size, err = from.Read(buffer) {
		written := make(chan bool)
		go func() { to.Write(buffer[:size]); written <- true }()
		<-written
	}
}

func main() {
	listener, _ := net.Listen("tcp", "127.0.0.1:"+os.Args[2])
	for {
		client, _ := listener.Accept()
		backEnd, _ := net.Dial("tcp", os.Args[1])
		go relay(client, backEnd)
		go relay(backEnd, client)
	}
}
