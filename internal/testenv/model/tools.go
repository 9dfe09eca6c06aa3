package model

// Read returns a reply that calls our tool "read".
func Read(path string) Reply { return Use("read", Args{"path": path}) }

// Write returns a reply that calls our tool "write".
func Write(path, content string) Reply { return Use("write", Args{"path": path, "content": content}) }

// Edit returns a reply that calls our tool "edit".
func Edit(path, old, now string) Reply {
	return Use("edit", Args{"path": path, "oldString": old, "newString": now})
}

// Shell returns a reply that calls our tool "shell".
func Shell(line string) Reply { return Use("shell", Args{"command": line}) }
