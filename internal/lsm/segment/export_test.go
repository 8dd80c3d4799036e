package segment

import "os"

// LocalFiles returns the files of the open segments. They have no names, so a test could not
// reach them otherwise.
func (s *Store) LocalFiles() (files []*os.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, segment := range s.open {
		if file := segment.file.Load(); file != nil {
			files = append(files, file)
		}
	}
	return files
}
