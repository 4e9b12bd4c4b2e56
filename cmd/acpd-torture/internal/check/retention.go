package check

// retention judges the part of that name.
func (c *checker) retention() {}
