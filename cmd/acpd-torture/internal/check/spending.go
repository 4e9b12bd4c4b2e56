package check

// spending judges the part of that name.
func (c *checker) spending() {}
