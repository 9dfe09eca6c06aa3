package windows

import _ "unsafe" // for linkname

// Wine 8 lacks the call by which os.RemoveAll deletes, and says so with an error that Go does
// not expect. This switch of Go's own tests picks the older call, so that the tests can clean up.
//
//go:linkname deletesTheOldWay internal/syscall/windows.TestDeleteatFallback
var deletesTheOldWay bool
