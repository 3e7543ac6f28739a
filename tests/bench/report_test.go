package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"
)

// rounds is how often each measure is taken.
func rounds() int {
	if n, err := strconv.Atoi(os.Getenv("ROUNDS")); err == nil && n > 0 {
		return n
	}
	return 5
}

// A report collects samples by name, and prints them in the order that they first came.
type report struct {
	names   []string
	samples map[string][]float64
}

func newReport(b *testing.B) *report {
	r := &report{samples: map[string][]float64{}}
	b.Cleanup(func() {
		fmt.Printf("\n%s: median (least to most)\n", b.Name())
		for _, name := range r.names {
			fmt.Printf("  %-64s %s\n", name, r.summary(name))
		}
	})
	return r
}

func (r *report) add(name string, value float64) {
	if r.samples[name] == nil {
		r.names = append(r.names, name)
	}
	r.samples[name] = append(r.samples[name], value)
}

func (r *report) time(name string, do func()) {
	began := time.Now()
	do()
	r.add(name+", s", time.Since(began).Seconds())
}

func (r *report) median(name string) float64 {
	sorted := slices.Sorted(slices.Values(r.samples[name]))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func (r *report) summary(name string) string {
	if len(r.samples[name]) == 1 {
		return fmt.Sprintf("%.2f", r.median(name))
	}
	return fmt.Sprintf("%.2f (%.2f to %.2f)", r.median(name), slices.Min(r.samples[name]), slices.Max(r.samples[name]))
}

// ratio adds one median over another.
func (r *report) ratio(ours, theirs, target string) {
	r.add(fmt.Sprintf("RATIO %s (target %s)", ours, target), r.median(ours)/r.median(theirs))
}
