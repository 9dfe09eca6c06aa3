package workspace

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
)

func TestTextInOtherEncodingsCanBeLookedAt(t *testing.T) {
	wide := func(order binary.AppendByteOrder, s string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(s)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	long := strings.Repeat("name = 'é😀'\n", sniffed)
	path := filepath.Join(t.TempDir(), "file")
	for raw, want := range map[string]Decoded{
		"café\n":                           {"café\n", ""},
		"caf\xe9 \x80 \x93a\x94\r\n":       {"café € “a”\n", "Latin-1"},
		"я and one stray \xe9":             {"я and one stray é", "Latin-1"},
		"\x89PNG\r\n\x1a\n\x00\x00":        {},
		"\xff\x01\x02\x03\x04":             {},
		"\xff\xfe\x00\x00a\x00\x00\x00":    {},
		"\x01\x00\x02\x00\x03\x00\x04\x00": {},
		"\xe9" + long + "\x00":             {},

		wide(binary.LittleEndian, "\uFEFF語\r\n"): {"語\n", "UTF-16"},
		wide(binary.BigEndian, "\uFEFF"+long):    {long, "UTF-16"},
		wide(binary.LittleEndian, long):          {long, "UTF-16"},
		wide(binary.BigEndian, "SELECT 1;"):      {"SELECT 1;", "UTF-16"},
	} {
		require.NoError(t, os.WriteFile(path, []byte(raw), 0o600))
		got, err := ReadDecoded(path, ReadDisk)
		require.Equal(t, want, got, "%.20q", raw)
		if want.Text == "" {
			require.ErrorIs(t, err, ErrBinary)
		}
	}
}
