package check

// backups judges the part of that name.
func (c *checker) backups() {}
