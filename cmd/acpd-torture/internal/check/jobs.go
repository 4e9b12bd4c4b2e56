package check

// jobs judges the part of that name.
func (c *checker) jobs() {}
