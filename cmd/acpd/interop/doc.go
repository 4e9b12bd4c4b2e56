// Package interop holds only tests, of other people's programs against the
// built binary. They need more than Go, so they have the build tag interop:
// run them with "make interop".
package interop
