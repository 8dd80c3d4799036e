package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/source/socket"
)

// catBuffer is how much cat reads at a time.
const catBuffer = 256 << 10

// readSocket counts the lines of a file that is sent over loopback.
func readSocket(args contest.Args) (contest.Result, error) {
	address, err := serve(args.File)
	if err != nil {
		return contest.Result{}, err
	}
	return countLines(socket.Dial(address))
}

// socketFloor receives the same bytes and discards them. If they all came, its answer is the number
// of lines in the file.
func socketFloor(args contest.Args) (result contest.Result, err error) {
	text, err := load(args.File)
	if err != nil {
		return result, err
	}
	address, err := serve(args.File)
	if err != nil {
		return result, err
	}
	err = result.Time(func() error { return discard(address, len(text)) })
	result.Count("lines", strings.Count(text, "\n"))
	return result, err
}

func discard(address string, size int) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The wrappers hide ReadFrom and WriteTo, which bring smaller buffers.
	n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, catBuffer))
	if err == nil && n != int64(size) {
		return fmt.Errorf("%d of %d bytes came", n, size)
	}
	return err
}

// serve sends a file to the first client that connects to address.
func serve(path string) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() {
		defer listener.Close()
		if err := send(listener, path); err != nil {
			log.Fatal(err)
		}
	}()
	return listener.Addr().String(), nil
}

func send(listener net.Listener, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.Copy(conn, file)
	return err
}
