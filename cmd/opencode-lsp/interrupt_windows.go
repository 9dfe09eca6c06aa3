package main

import "golang.org/x/sys/windows"

// interrupt does what Ctrl-C would. On Windows, only the console can send that signal.
func interrupt() error { return windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0) }
