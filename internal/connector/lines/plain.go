package lines

// plainPrefixPortable returns the length of the plain text that starts s,
// rounded down to a multiple of 64. Plain text is ASCII with no NUL and no CR,
// so it needs no other check before it is split at LF.
func plainPrefixPortable(s string) int {
	for i := range len(s) {
		if c := s[i]; c == 0 || c == '\r' || c >= 0x80 {
			return i &^ 63
		}
	}
	return len(s) &^ 63
}
