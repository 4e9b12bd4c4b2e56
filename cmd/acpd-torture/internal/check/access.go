package check

// access judges the part of that name.
func (c *checker) access() {}
