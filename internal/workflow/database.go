package workflow

// Database says where a project's store is, if not in its state folder.
type Database struct{}

func readDatabase(s *section) Database {
	s.refuse("url")
	return Database{}
}
