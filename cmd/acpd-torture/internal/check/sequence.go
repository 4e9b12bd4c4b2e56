package check

import "fmt"

// sequence checks that numbers count up from 1, at least to least and at most
// to most. It reports the first fault of each kind.
func (c *checker) sequence(numbers []uint64, least, most uint64, format string, args ...any) {
	reported := map[Kind]bool{}
	fault := func(kind Kind, n uint64, what string) {
		if !reported[kind] {
			reported[kind] = true
			c.find(kind, "%s: number %d %s", fmt.Sprintf(format, args...), n, what)
		}
	}
	seen := make([]bool, most+1)
	var highest uint64
	for _, n := range numbers {
		switch {
		case n == 0 || n > most:
			fault(Invented, n, fmt.Sprintf("is not one of the %d", most))
			continue
		case seen[n]:
			fault(Repeated, n, "comes twice")
		case n < highest:
			fault(Reordered, n, fmt.Sprintf("comes after %d", highest))
		}
		seen[n], highest = true, max(highest, n)
	}
	for n, due := uint64(1), max(highest, least); n <= due; n++ {
		if n > most || !seen[n] {
			fault(Lost, n, fmt.Sprintf("of %d is missing", due))
		}
	}
}
