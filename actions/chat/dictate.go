package chat

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/voice"
)

// A dictation is speech on its way into a conversation's input. There is one microphone, so one at a time.
type dictation struct {
	id           string
	stop, cancel context.CancelFunc // the recording; all of it
	transcribing atomic.Bool
}

// Dictate records speech and puts its words where the user writes, unsent. During a recording, it stops that.
func (m *Manager) Dictate(ctx context.Context, at document.Target, id string) error {
	if d := m.dictation.Load(); d != nil {
		return d.finish()
	}
	programs, err := voice.Find(m.Settings.Get(at.Root).Voice)
	if err != nil {
		return err
	}
	c := m.writtenIn(at, id)
	if m.idAt(at, id) != "" {
		if c, err = m.existing(ctx, at, id); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	recording, stop := context.WithCancel(ctx)
	defer stop()
	d := &dictation{id: store.NewID(), stop: stop, cancel: cancel}
	if !m.dictation.CompareAndSwap(nil, d) {
		return m.Dictate(ctx, at, id)
	}
	if !IsDocument(at.Path) { // meanwhile, or the first word would be lost
		m.Work.Go(func() { editor.Warn(m.Editor, m.show(m.Work, c)) })
	}
	progress, outcome := m.Editor.Begin(d.id, "Dictation"), "Failed."
	defer func() {
		m.dictation.Store(nil)
		m.Changed()
		progress.End(outcome)
	}()
	progress.Report("recording")
	m.Changed()

	words := ""
	sound, err := programs.Record(recording)
	if d.transcribing.Store(true); err == nil && ctx.Err() == nil {
		if m.Changed(); sound.Full() {
			m.Editor.Tell(editor.Warning, fmt.Sprintf("The recording was stopped at its limit of %.0f minutes.", voice.MaxLength.Minutes()))
		}
		progress.Report("transcribing")
		words, err = programs.Transcribe(ctx, sound)
	}
	switch {
	case ctx.Err() != nil:
		outcome = "Cancelled."
	case err != nil:
		return err
	case words == "":
		return phrase.Error("No speech was heard; check that the microphone is on, and that the editor may use it.")
	default:
		outcome = "Added to your message."
		m.giveBack(c, words)
	}
	return nil
}

// finish stops the recording, whose words then follow.
func (d *dictation) finish() error {
	if d.transcribing.Load() {
		return phrase.Error("The last recording is still being transcribed; wait for it, or cancel it.")
	}
	d.stop()
	return nil
}

// CancelDictation drops the dictation of that id, or with none any that a command at a place may mean. It reports whether there was one.
func (m *Manager) CancelDictation(at document.Target, id string) bool {
	d := m.dictation.Load()
	if d == nil || cmp.Or(id, d.id) != d.id || id == "" && at.Range != nil && !IsDocument(at.Path) {
		return false
	}
	d.cancel()
	return true
}

// Dictation returns how far the dictation has come, or nil. Every conversation shows it, so that an open microphone is never out of sight.
func (m *Manager) Dictation() *editor.Dictation {
	d := m.dictation.Load()
	if d == nil {
		return nil
	}
	cancel := offer("Cancel dictation", command.Cancel{Task: d.id})
	if d.transcribing.Load() {
		return &editor.Dictation{State: editor.StateTranscribing, Offers: []editor.Offer{cancel}}
	}
	return &editor.Dictation{State: editor.StateRecording, Offers: []editor.Offer{offer("Stop recording", command.Dictate{}), cancel}}
}

// DictationOffers returns what can be done about the dictation, if there is one.
func (m *Manager) DictationOffers() []editor.Offer {
	if d := m.Dictation(); d != nil {
		return d.Offers
	}
	return nil
}
