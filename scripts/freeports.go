//go:build ignore

// Freeports prints one unused loopback port for each of its arguments.
package main

import (
	"fmt"
	"log"
	"net"
	"os"
)

func main() {
	for _, purpose := range os.Args[1:] {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatalf("no port for %s: %v", purpose, err)
		}
		defer listener.Close() // Held to the end, so that the ports differ.
		fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	}
}
