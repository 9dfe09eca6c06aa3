// Package xslices has what package slices lacks.
package xslices

import (
	"cmp"
	"slices"
)

// First returns the first element of s that matches, and whether there is one.
func First[T any](s []T, match func(T) bool) (none T, found bool) {
	if i := slices.IndexFunc(s, match); i >= 0 {
		return s[i], true
	}
	return none, false
}

// Last returns the last element of s that matches, or the zero value.
func Last[T any](s []T, match func(T) bool) (none T) {
	for _, v := range slices.Backward(s) {
		if match(v) {
			return v
		}
	}
	return none
}

// Filter returns the elements that match, leaving s as it is for those who read it.
func Filter[T any](s []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(s), func(v T) bool { return !match(v) })
}

// Without is Filter for all but one value.
func Without[T comparable](s []T, v T) []T { return Filter(s, func(x T) bool { return x != v }) }

// Map returns f of each element. It is never nil, so that in JSON it is a list.
func Map[T, U any](s []T, f func(T) U) []U {
	mapped := make([]U, len(s))
	for i, v := range s {
		mapped[i] = f(v)
	}
	return mapped
}

// SortedSet returns the elements in order, each once, leaving s as it is.
func SortedSet[T cmp.Ordered](s []T) []T { return slices.Compact(slices.Sorted(slices.Values(s))) }
