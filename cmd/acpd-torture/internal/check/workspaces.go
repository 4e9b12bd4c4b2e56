package check

// workspaces judges the part of that name.
func (c *checker) workspaces() {}
