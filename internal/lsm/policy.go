package lsm

// Layers are merged by tiers of size, so that a row is written again only a few times however
// large the state grows. The price is that a lookup asks the filters of several layers in each tier.
const (
	// mergeWidth layers of a tier become one.
	mergeWidth = 8
	// A layer is in a higher tier if it is over tierRatio times as large as any newer one.
	tierRatio = 3
	// Layers below smallBytes are all of one tier.
	smallBytes = 1 << 10
)

// nextMerge returns the layers to merge next, if any. It needs the lock.
func (t *Tree) nextMerge() (from, until int) {
	layers := t.view.layers
	if len(t.merges) == 0 && t.isMostlyGarbage() {
		return 0, len(layers)
	}
	for until = len(layers); until > 0; until = min(from, until-1) {
		if from = tierBefore(layers, until); until-from >= mergeWidth {
			return max(from, until-mostLayers), until
		}
	}
	return 0, 0
}

// tierBefore returns the first of the idle layers of one tier that end at an index.
func tierBefore(layers []layer, until int) (from int) {
	largest := 0
	for from = until; from > 0 && !layers[from-1].isMerging(); from-- {
		size := layers[from-1].bytes()
		if largest > 0 && size > tierRatio*largest {
			break
		}
		largest = max(largest, size, smallBytes)
	}
	return from
}

// isMostlyGarbage reports whether over two thirds of the rows are tombstones, or have been deleted
// or replaced. Tiers alone would let the checkpoint grow to many times the size of the state.
func (t *Tree) isMostlyGarbage() bool {
	const worthMerging = 64 << 10
	rows, tombstones, bytes := 0, 0, 0
	for f := range t.view.files {
		rows, tombstones, bytes = rows+f.Rows, tombstones+f.Tombstones, bytes+f.Bytes
	}
	return 3*tombstones > rows || t.live > 0 && bytes > worthMerging && rows/3 > max(t.live, t.merged)
}

// ExpectLive says about how many of the rows are live. Zero means that few are ever replaced.
func (t *Tree) ExpectLive(rows int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live = rows
}
