package table

import "encoding/binary"

// These are the two loops that run for every record. On amd64 each has a twin
// in assembly.

// packStringsPortable sets the code and the hash of each short string, and
// reports whether there were any long ones, for which it leaves both undefined.
func packStringsPortable(codes []code, hashes []uint64, keys Keys) (anyLong bool) {
	for i := range codes {
		s := keys.text(i)
		var padded [16]byte
		copy(padded[:], s)
		padded[maxInline] = byte(len(s) + 1)
		codes[i] = code{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])}
		hashes[i] = codes[i].hash()
		anyLong = anyLong || len(s) > maxInline
	}
	return anyLong
}

// matchHomesPortable sets each ID to the one in its key's home slot, or in the
// next if the home's tag is another's. It lists in misses the keys for which
// that entry has a different code, and returns how many there are.
func matchHomesPortable(ids []ID, misses []int32, hashes []uint64, codes []code, slots []uint32, entries Keys) (n int) {
	mask := uint32(len(slots) - 1)
	for i := range ids {
		hash := uint32(hashes[i])
		slot, next := slots[hash&mask], slots[(hash+1)&mask]
		if slot^hash > mask {
			slot = next
		}
		ids[i] = ID(slot & mask)
	}
	for i, id := range ids {
		have, want := (*code)(entries.at(int(id))), &codes[i]
		diff := (have.lo ^ want.lo) | (have.hi ^ want.hi)
		misses[n] = int32(i)
		n += int((diff | -diff) >> 63)
	}
	return n
}
