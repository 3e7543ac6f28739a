// Package tests checks the components and the program on Pulumi's mocked runtime, which shows
// wiring and not behaviour. The tests of behaviour are in the folders below.
package tests
