package process

// Adopt has nothing to do on Windows, where no process leaves the job that Start has made.
func Adopt(int) (kill func(), err error) { return func() {}, nil }
