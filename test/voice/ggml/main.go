// Command ggml turns a Whisper model as Hugging Face keeps it into the one file that whisper.cpp reads.
//
//	ggml FOLDER FILE
package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: ggml FOLDER FILE")
	}
	data, err := convert(os.Args[1])
	if err == nil {
		err = os.WriteFile(os.Args[2], data, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// names turns the names of tensors into those of OpenAI's own checkpoints. An earlier pair wins.
var names = strings.NewReplacer(
	"model.", "", "encoder.layer_norm", "encoder.ln_post", "decoder.layer_norm", "decoder.ln", "layers", "blocks",
	"embed_positions.weight", "positional_embedding", "embed_tokens", "token_embedding",
	"self_attn_layer_norm", "attn_ln", "encoder_attn_layer_norm", "cross_attn_ln", "final_layer_norm", "mlp_ln",
	"self_attn", "attn", "encoder_attn", "cross_attn", "fc1", "mlp.0", "fc2", "mlp.2",
	"q_proj", "query", "k_proj", "key", "v_proj", "value", "out_proj", "out",
)

type file struct{ bytes.Buffer }

func (f *file) ints(values ...int) {
	for _, v := range values {
		f.Write(binary.LittleEndian.AppendUint32(nil, uint32(v)))
	}
}

func convert(dir string) ([]byte, error) {
	read := func(name string, to any) error {
		data, err := os.ReadFile(filepath.Join(dir, name))
		return errors.Join(err, json.Unmarshal(data, to))
	}
	var config map[string]any
	var vocabulary map[string]int
	var features struct {
		Filters [][]float32 `json:"mel_filters"`
	}
	weights, err := os.ReadFile(filepath.Join(dir, "model.safetensors"))
	if err = errors.Join(err, read("config.json", &config), read("vocab.json", &vocabulary), read("preprocessor_config.json", &features)); err != nil {
		return nil, err
	}
	var f file
	f.WriteString("lmgg")
	for key := range strings.FieldsSeq(`vocab_size max_source_positions d_model encoder_attention_heads encoder_layers
		max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins`) {
		n, _ := config[key].(float64)
		f.ints(int(n))
	}
	f.ints(1, len(features.Filters), len(features.Filters[0])) // 1: matrices have 16 bits
	for _, value := range slices.Concat(features.Filters...) {
		f.ints(int(math.Float32bits(value)))
	}
	f.tokens(vocabulary)
	err = f.tensors(weights)
	return f.Bytes(), err
}

// tokens writes each token's bytes. In the vocabulary, a byte that is not printable has a letter from U+0100 on.
func (f *file) tokens(vocabulary map[string]int) {
	byteOf, next := map[rune]byte{}, rune(0x100)
	for b := range rune(0x100) {
		if b > ' ' && b < 0x7f || b > 0xa0 && b != 0xad {
			byteOf[b] = byte(b)
		} else {
			byteOf[next], next = byte(b), next+1
		}
	}
	f.ints(len(vocabulary))
	for _, token := range slices.SortedFunc(maps.Keys(vocabulary), func(a, b string) int { return vocabulary[a] - vocabulary[b] }) {
		f.ints(len([]rune(token)))
		for _, r := range token {
			f.WriteByte(byteOf[r])
		}
	}
}

func (f *file) tensors(weights []byte) error {
	end := 8 + binary.LittleEndian.Uint64(weights)
	var index map[string]struct {
		Dtype   string
		Shape   []int
		Offsets [2]uint64 `json:"data_offsets"`
	}
	if err := json.Unmarshal(weights[8:end], &index); err != nil {
		return err
	}
	delete(index, "__metadata__")
	for _, key := range slices.Sorted(maps.Keys(index)) {
		t, name := index[key], names.Replace(key)
		if t.Dtype != "F32" {
			return fmt.Errorf("%s is %s, not F32", key, t.Dtype)
		}
		data, halved := weights[end+t.Offsets[0]:end+t.Offsets[1]], 0
		if len(t.Shape) > 1 && strings.HasSuffix(name, ".weight") {
			data, halved = halve(data), 1
		} else if strings.Contains(name, "conv") {
			t.Shape = append(t.Shape, 1)
		}
		slices.Reverse(t.Shape)
		f.ints(append([]int{len(t.Shape), len(name), halved}, t.Shape...)...)
		f.WriteString(name)
		f.Write(data)
	}
	return nil
}

// halve turns 32-bit floats into 16-bit ones. That is exact for Whisper, which was trained in those.
func halve(data []byte) (halves []byte) {
	for four := range slices.Chunk(data, 4) {
		bits := binary.LittleEndian.Uint32(four)
		size := math.Float32bits(math.Float32frombits(bits&^(1<<31)) * 0x1p-112) // moves the exponent's bias from 127 to 15
		halves = binary.LittleEndian.AppendUint16(halves, uint16(bits>>31<<15|size>>13))
	}
	return halves
}
