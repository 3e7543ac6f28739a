// Package bench holds the benchmarks behind `make bench`. docs/performance.md gives the method.
package bench
