//go:build editors && qemu

package dist

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestArm64ArchiveUnderQEMU(t *testing.T) {
	emulated := unpack(t, "linux_arm64") + ".sh"
	require.NoError(t, os.WriteFile(emulated, []byte("#!/bin/sh\nexec qemu-aarch64-static \"${0%.sh}\" \"$@\"\n"), 0o700))
	mainJob(t, emulated)
}
