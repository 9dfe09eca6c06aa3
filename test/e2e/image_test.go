package e2e_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// picture returns a PNG of noise, which has about size² bytes.
func picture(t *testing.T, size int) string {
	noise := image.NewGray(image.Rect(0, 0, size, size))
	_, err := rand.NewChaCha8([32]byte{byte(size)}).Read(noise.Pix)
	require.NoError(t, err)
	var data bytes.Buffer
	require.NoError(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&data, noise))
	return data.String()
}

func hasImage(r model.Request, kind, data string) bool {
	return bytes.Contains(r.Body, []byte(`"data:image/`+kind+`;base64,`+base64.StdEncoding.EncodeToString([]byte(data))+`"`))
}

func TestAMentionedImageReachesTheModel(t *testing.T) {
	t.Parallel()
	var photo bytes.Buffer
	require.NoError(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 64, 64)), nil))
	shot := picture(t, 400)
	u := launch(t, testenv.Setup{Editor: editor.Options{Profile: editor.Neovim}, Files: shop(
		"opencode.json", `{"permission": {"read": {"private/*": "deny", "asked.png": "ask"}}}`, "ui/shot.png", shot, "photo.png", photo.String(),
		"private/shot.png", shot, "asked.png", shot, "pointer.png", "GIF89a is a format\n", "archive.png", "PK\x03\x04\x00\x00", "huge.png", picture(t, 3300))})
	b := u.Open("shop.go")
	ask := func(action, instruction string) []model.Request {
		route := u.Script(pairs("sum := 0", "sum := 0 "))
		b.At("Total(").Run(action, instruction)
		u.AwaitEnd()
		return route.Requests()
	}
	for _, action := range []string{"explain", "edit", "agent"} {
		sent := ask(action, "as in @ui/shot.png and @photo.png.")[0]
		require.True(t, hasImage(sent, "png", shot), action)
		require.True(t, hasImage(sent, "jpeg", photo.String()), "the type is that of the bytes")
	}
	u.Run("log")
	require.Contains(t, u.AwaitShown("image: ui/shot.png"), "(156.8 KB)")

	sent := ask("explain", "@pointer.png @archive.png @terminal")[0]
	require.NotContains(t, string(sent.Body), "data:image")
	require.Contains(t, sent.Prompt(), "GIF89a is a format")
	u.AwaitTold("pointer.png is text, not an image")
	u.AwaitTold("archive.png was not sent, as it is not a PNG")
	u.AwaitTold("@terminal was not sent, as it needs VS Code")
	require.Empty(t, ask("explain", "see @private/shot.png"))
	u.AwaitTold("reading private/shot.png")

	route := u.Script(say("A grey one."))
	b.At("Total(").Run("explain", "see @asked.png")
	answer(t, u, b, "read asked.png and send it to the model", "Allow once")
	require.True(t, hasImage(u.AwaitRequest(route, 0), "png", shot))
	u.AwaitEnd()

	t.Log("a refused message goes back to the input")
	route = u.Script(say("Never said."))
	c := awaitChat(u, func() { u.Run("newChat", "what is in @huge.png?") })
	c.await("larger than 10 MB", "-->\nwhat is in @huge.png?")
	require.Empty(t, route.Requests())

	t.Log("from a folder on the command line")
	cmd := u.Command("run", "agent", "what is @shot.png in @./")
	cmd.Dir = u.Path("ui")
	u.Git("init")
	printed(t, cmd, 0)
	require.True(t, hasImage(route.Requests()[0], "png", shot))
	require.Contains(t, route.Requests()[0].Prompt(), "<folder name=\"ui/\">\nshot.png")

	require.NoError(t, filepath.WalkDir(filepath.Join(u.Home, "cache"), func(path string, _ fs.DirEntry, err error) error {
		kept, _ := os.ReadFile(path) // a folder has nothing
		require.False(t, bytes.Contains(kept, []byte(shot[300:330])) || bytes.Contains(kept, []byte(base64.StdEncoding.EncodeToString([]byte(shot[300:330])))), path)
		return err
	}))
}

func TestAPastedImageIsSteeredQueuedOrGivenBack(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, withView, "ui/a b.txt", "",
		"opencode.json", `{"provider": {"test": {"models": {"other": {"modalities": {"input": ["text"], "output": ["text"]}}}}}}`)
	attach := func(params map[string]any) (mention string, err error) {
		err = u.Call(editor.Name+"/attach", params, &mention)
		return mention, err
	}
	paste := func(name, data string) string {
		mention, err := attach(map[string]any{"name": name, "data": []byte(data)})
		require.NoError(t, err)
		return mention
	}
	for data, why := range map[string]string{"text": "not a PNG", picture(t, 3300): "larger than 10 MB"} {
		_, err := attach(map[string]any{"name": "a.png", "data": []byte(data)})
		require.ErrorContains(t, err, why)
	}
	for name, want := range map[string]string{"ui": "@ui/", "ui/a b.txt": `@"ui/a b.txt"`} {
		mention, _ := attach(map[string]any{"uri": editor.URI(u.Path(name))})
		require.Equal(t, want, mention)
	}

	steered, queued := picture(t, 100), picture(t, 101)
	first, release := held(say("Looking."))
	route := u.Handle(model.Sequence(first, say("Second."), say("Third.")))
	u.Run("newChat", "start")
	u.AwaitRequest(route, 0)
	c := inView(u, "the turn", func(c editor.Conversation) bool { return c.Header.State == "running" })
	u.Take(c.Header.Send[0], "this "+paste("../2027 shot.png", steered))
	inView(u, "the message", func(c editor.Conversation) bool { return len(ofKind(c, "steer"))+len(c.Waiting) == 1 })
	u.Take(named(t, c.Header.Send, "Queue"), paste("图.png", queued))
	inView(u, "the next", func(c editor.Conversation) bool { return len(ofKind(c, "steer"))+len(c.Waiting) == 2 })
	release()
	require.True(t, hasImage(u.AwaitRequest(route, 1), "png", steered))
	require.True(t, hasImage(u.AwaitRequest(route, 2), "png", queued))

	t.Log("a model that takes none")
	u.WriteSettings(testenv.Settings{"model": "test/other"})
	first, release = held(say("Looking."))
	route = u.Handle(model.Sequence(first))
	message := "and " + paste("shot.png", steered)
	u.Run("newChat", message)
	u.AwaitTold("test/other takes no images")
	c = inView(u, "the message back", func(c editor.Conversation) bool { return c.Input == message && c.Header.State == "idle" })
	require.Empty(t, route.Requests())
	u.Take(c.Header.Send[0], "only words")
	u.AwaitRequest(route, 0)
	u.Take(c.Header.Send[0], message)
	inView(u, "the steer back, or queued", func(c editor.Conversation) bool { return c.Input == message+message || len(c.Waiting) == 1 })
	release()
	inView(u, "it back", func(c editor.Conversation) bool { return c.Input == message+message && c.Header.State == "idle" })
	require.Len(t, route.Requests(), 1)
	u.Take(c.Header.Send[0], "@image:gone-12345678")
	u.AwaitTold("paste it again")
}

func TestAMentionedFolderBringsWhatFitsAndMayBeSent(t *testing.T) {
	t.Parallel()
	files := shop("opencode.json", `{"permission": {"read": {"*denied*": "deny"}}}`, ".gitignore", "*.log\nbuild/\n", "outside.txt", "classified\n",
		"lib/a.txt", "saved\n", "lib/deep/b.txt", "deep text\n", "lib/big.txt", strings.Repeat("large\n", 20_000), "lib/logo.png", picture(t, 8),
		"lib/denied.txt", "classified\n", "lib/key.txt", privateKey, "lib/.env", "TOKEN=classified\n", "lib/run.log", "classified\n", "build/out/a.txt", "classified\n")
	for i := range 503 {
		files[fmt.Sprintf("many/%d.txt", i)] = "x\n"
	}
	u := launch(t, testenv.Setup{Git: true, Editor: withView, Files: files})
	require.NoError(t, os.Symlink(u.Path("outside.txt"), u.Path("lib/link.txt")))
	b := u.Open("shop.go")
	u.Open("lib/a.txt").Replace("saved", "unsaved")
	route := u.Script(say("Yes."))
	b.At("Total(").Run("explain", "see @lib/, @many/, @build/out/, @.git/, @../ and @nowhere/")
	sent := u.AwaitRequest(route, 0).Prompt()
	u.AwaitEnd()
	for _, want := range []string{
		"<folder name=\"lib/\">\na.txt\nbig.txt (text left out for size)\ndeep/b.txt\nlink.txt (a symlink; no text sent)\nlogo.png (no text)\n" +
			"The text of 1 file did not fit in 100 KB.\nLeft out as git ignores them: 1.\nLeft out as secret, or by the rules: 3.\n</folder>",
		"<mention name=\"lib/a.txt\">\nunsaved\n", "deep text", "Left out as only 500 files are listed: 3.", "as git ignores it", "as it is in .git", "as it is outside",
	} {
		require.Contains(t, sent, want)
	}
	require.NotContains(t, sent, "classified")
	require.Empty(t, u.State().Prompts)
	u.AwaitTold("Not all of lib/ was sent")

	for typed, want := range map[string]string{"@dee": `{"label":"@lib/deep/","detail":"Folder"}`, "@lib/": `{"label":"@lib/","detail":"Folder"}`, "@logo": `{"label":"@lib/logo.png","detail":"Image"}`} {
		var found []struct {
			Label  string `json:"label"`
			Detail string `json:"detail"`
		}
		require.NoError(t, u.Call(editor.Name+"/complete", map[string]any{"text": typed, "offset": len(typed)}, &found))
		listed, _ := json.Marshal(found)
		require.Contains(t, string(listed), want)
	}
}
