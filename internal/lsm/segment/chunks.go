package segment

import (
	"slices"
	"sync"
)

// A chunkCache holds the last few chunks that the local disk did not take, so that reading
// a segment in order downloads each of them once.
type chunkCache struct {
	mu           sync.Mutex
	chunks       []cachedChunk // oldest first
	bytes, limit int
}

type cachedChunk struct {
	segment string
	index   int
	data    []byte
}

func (c *chunkCache) add(chunk cachedChunk) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.chunks) > 0 && c.bytes+len(chunk.data) > c.limit {
		c.bytes -= len(c.chunks[0].data)
		c.chunks = slices.Delete(c.chunks, 0, 1)
	}
	c.chunks = append(c.chunks, chunk)
	c.bytes += len(chunk.data)
}

func (c *chunkCache) get(segment string, index int) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, chunk := range c.chunks {
		if chunk.segment == segment && chunk.index == index {
			return chunk.data
		}
	}
	return nil
}
