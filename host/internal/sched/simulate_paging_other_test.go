//go:build !linux

package sched_test

import "errors"

var errNoPaging = errors.New("dropping a file's pages needs Linux")

func answer(string, string) error { return errNoPaging }

func judgePaging(int) (verdicts, error) { return verdicts{}, errNoPaging }
