package check

// notifications judges the part of that name.
func (c *checker) notifications() {}
