// Package e2e tests the built binary against brokers on loopback.
//
// A test that needs a program which is not installed is skipped, unless
// WEIR_TEST_NO_SKIP is set.
package e2e
