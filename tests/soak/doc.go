// Package soak holds the long runs behind `make soak`.
package soak
