// Package e2e tests the real binary with real traffic, in the network
// namespaces of scripts/lab. It needs root.
package e2e
