package files

// Still calls act while the files and the journal are as a crash could leave them,
// and stay so.
func (s *Server) Still(act func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return act()
}

// Sync returns once all that has been done to the files is on disk.
func (s *Server) Sync() error { return s.files.Flush(true) }
