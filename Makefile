# Needs Go, a C compiler and npm; test also needs pip, and lint and test-editors need micromamba.
# Every other tool is installed under .tools when a target first needs it.

VERSION ?= 0.1.0
OPENCODE = .tools/opencode/2.2.5/opencode
EDITORS = nvim=0.12.2 helix=25.07.1 emacs=30.2 code-server=4.114.0 tmux ripgrep
LINTERS = golangci-lint=2.12.2 lua-language-server=3.17.1
ZIG = .tools/zig/ziglang/zig
WINDOWS = .tools/windows
ZED = zed=0.226.4 mesa-lavapipe rust=1.94.0 rust-std-wasm32-unknown-unknown
DESKTOP = xvfb openbox xdotool xclip dbus-daemon imagemagick tesseract-ocr fonts-dejavu-core
GOPLS = v0.23.0
DEBUGGERS = .tools/debuggers/dlv .tools/debuggers/debugpy-adapter
SERVERS = .tools/servers/gopls .tools/servers/node_modules .tools/servers/ty .tools/servers/tsserver/node_modules

# Each distinct set of compiler flags builds the tree-sitter grammars again, which
# takes a minute. So there are only three: none, -race, and dist's RELEASEFLAGS for each target.
LDFLAGS = -ldflags '-s -w -X main.version=$(VERSION)'
RELEASEFLAGS ?= -trimpath
TARGETS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64

HOST = $(shell go env GOHOSTOS)_$(shell go env GOHOSTARCH)
PLATFORM = $(shell node -p 'process.platform + "-" + process.arch')
SHA256 = $(shell command -v sha256sum || echo shasum -a 256)
VSCODE = clients/vscode
# On two slow cores, the largest packages need most of the ten minutes that go test allows.
LONG = -timeout 30m

.DELETE_ON_ERROR:
# Every .vsix is packed in the same folder.
.NOTPARALLEL:
.PHONY: build install demo test test-no-sandbox test-versions test-v1 test-editors test-zed test-kate lint-zed test-voice test-dist test-windows test-arm64 lint bench bench-context bench-checks bench-next-edit soak eval replay accuracy vsix dist clean

build:
	go build $(LDFLAGS) -o bin/ ./cmd/opencode-lsp

# Into PREFIX/bin if PREFIX is set; otherwise where go install puts programs.
install:
	$(if $(PREFIX),GOBIN="$$(mkdir -p "$(DESTDIR)$(PREFIX)/bin" && cd "$(DESTDIR)$(PREFIX)/bin" && pwd)") go install $(LDFLAGS) ./cmd/opencode-lsp

demo: build $(OPENCODE)
	go run ./test/demo

test: $(OPENCODE) $(SERVERS) $(DEBUGGERS)
	go test -race -count 1 $(LONG) $(TESTFLAGS) ./...
	@go test -race -count 1 -v -run EachLevelIsThere ./internal/scratch | sed -n 's/.*\(Left out: \)/\1/p'

# With a bubblewrap that fails, as it does where namespaces are forbidden.
test-no-sandbox: $(OPENCODE) $(SERVERS) $(DEBUGGERS)
	mkdir -p .tools/no-sandbox && ln -sf /bin/false .tools/no-sandbox/bwrap
	PATH="$(CURDIR)/.tools/no-sandbox:$$PATH" OPENCODE_LSP_TEST_SANDBOX= go test -count 1 $(TESTFLAGS) -run 'Command|Proved|Verdict|AutoMode|EditorGoes|EachLevel|SensitiveText|NoServerRuns|OneServerRuns|ServersAreFound|BrokenServer|DebuggerFinds' ./actions/servers ./internal/scratch ./agent/tools ./test/e2e

test-versions: $(SERVERS) $(DEBUGGERS) .tools/opencode/1.19.5/opencode .tools/opencode/2.1.2/opencode
	OPENCODE_LSP_TEST_VERSION=1.19.5 go test -count 1 $(TESTFLAGS) ./agent/opencode
	OPENCODE_LSP_TEST_VERSION=1.19.5 go test -count 1 $(TESTFLAGS) -run Core ./test/e2e
	OPENCODE_LSP_TEST_VERSION=2.1.2 go test -count 1 $(TESTFLAGS) -run Core ./test/e2e

test-v1: $(SERVERS) $(DEBUGGERS) .tools/opencode/1.19.5/opencode
	OPENCODE_LSP_TEST_VERSION=1.19.5 go test -count 1 $(LONG) $(TESTFLAGS) ./agent/... ./test/e2e

test-editors: vsix $(OPENCODE) .tools/editors/bin/gopls
	@command -v chromium >/dev/null || { echo 'The VS Code tests need chromium on PATH (on Debian: apt-get install chromium).' >&2; exit 1; }
	PATH="$(CURDIR)/.tools/editors/bin:$$PATH" go test -tags editors -count 1 $(LONG) $(TESTFLAGS) ./test/editors ./clients/...

# These two drive a desktop program, on Debian, and leave pictures in .tools/pictures.
test-zed: $(OPENCODE) .tools/editors/bin/gopls .tools/zed/extension.wasm
	$(call needs,$(DESKTOP))
	PATH="$(CURDIR)/.tools/editors/bin:$(CURDIR)/.tools/zed/bin:$$PATH" go test -tags editors,desktop -count 1 -run Zed $(TESTFLAGS) ./test/editors

test-kate: $(OPENCODE)
	$(call needs,$(DESKTOP) kate)
	go test -tags editors,desktop -count 1 -run Kate $(TESTFLAGS) ./test/editors

needs = @dpkg -s $(1) >/dev/null 2>&1 || { echo 'This target needs: apt-get install $(1)' >&2; exit 1; }

# Needs Rust 1.85 or later.
lint-zed:
	cd clients/zed && cargo fmt --check && cargo clippy --quiet --locked -- -D warnings

# Linux only. On Debian: apt-get install espeak-ng sox libsox-fmt-alsa alsa-utils ffmpeg
test-voice: $(OPENCODE) .tools/whisper/ggml-tiny.bin
	PATH="$$PATH:$(CURDIR)/.tools/whisper/bin" WHISPER_MODEL="$(CURDIR)/.tools/whisper/ggml-tiny.bin" go test -tags voice -count 1 -v -run SpokenSentence $(TESTFLAGS) ./test/e2e

test-dist: $(OPENCODE)
	go test -tags editors -count 1 $(TESTFLAGS) ./test/dist

# The tests are Windows programs too, built as the archive is so that nothing is compiled twice.
WINE = WINEPREFIX="$(CURDIR)/$(WINDOWS)/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' DISPLAY= LC_ALL=C.UTF-8
test-windows: $(WINDOWS)/opencode.exe $(WINDOWS)/shell/installed $(WINDOWS)/wine/installed
	$(MAKE) dist TARGETS=windows_amd64 DIST=$(WINDOWS)/dist
	tar -xzf $(WINDOWS)/dist/$(call archive,windows_amd64).tar.gz -C $(WINDOWS)/dist
	export $(WINE) WINEPATH="Z:$(CURDIR)/$(WINDOWS)/shell/Library/usr/bin"; trap 'wineserver -k' EXIT; \
		OPENCODE_LSP_TEST_OPENCODE="Z:$(CURDIR)/$(WINDOWS)/opencode.exe" OPENCODE_LSP_TEST_ARCHIVE="Z:$(CURDIR)/$(WINDOWS)/dist/$(call archive,windows_amd64)" \
		$(call cross,windows_amd64) go test $(RELEASEFLAGS) -ldflags -checklinkname=0 -exec wine -vet off -count 1 $(TESTFLAGS) ./test/windows

test-arm64: $(OPENCODE)
	@command -v qemu-aarch64-static >/dev/null || { echo 'This target needs QEMU (on Debian: apt-get install qemu-user-static).' >&2; exit 1; }
	go test -tags editors,qemu -count 1 -run Arm64 $(TESTFLAGS) ./test/dist

lint: .tools/linters/installed .tools/editors/installed $(VSCODE)/node_modules
	.tools/linters/bin/golangci-lint run
	cd $(VSCODE) && npm run --silent lint
	VIMRUNTIME="$(CURDIR)/.tools/editors/share/nvim/runtime" .tools/linters/bin/lua-language-server --check clients/neovim --logpath .tools/linters/log

bench: build $(OPENCODE) $(SERVERS) .tools/corpus/rich .tools/corpus/rxjs .tools/ripgrep/installed $(if $(BENCHFLAGS),,bench-context bench-checks bench-next-edit)
	go run ./test/bench $(BENCHFLAGS)

HISTORIES ?= .
bench-next-edit:
	go run ./test/nextedit $(HISTORIES)

REPOS ?= "$$(go list -m -f '{{.Dir}}' mvdan.cc/sh/v3)" .tools/corpus/rich .tools/corpus/rxjs
bench-context: build $(OPENCODE) $(SERVERS) .tools/corpus/rich .tools/corpus/rxjs
	PATH="$(CURDIR)/.tools/servers:$(CURDIR)/.tools/servers/node_modules/.bin:$$PATH" go run ./test/context -large "$$(go env GOROOT)/src" $(REPOS)

# The corpora have no history, so by default the commits are this repository's.
bench-checks: $(SERVERS) .tools/corpus/rich .tools/corpus/rxjs
	go run ./test/checks $(CHECKSFLAGS) $(REPOS) $(if $(filter file,$(origin REPOS)),.)

soak: $(OPENCODE)
	SOAK=full go test -count 1 -timeout 0 -v $(TESTFLAGS) ./test/soak

eval: build $(OPENCODE) .tools/typescript/node_modules .tools/corpus/rich .tools/corpus/rxjs
	go run ./test/eval $(EVALFLAGS)

replay: build $(OPENCODE)
	go run ./test/replay -repo "$(REPO)" $(REPLAYFLAGS)

accuracy:
	go test -tags accuracy -count 1 -v -run Accuracy ./codelens/...

# Packs the extension around the server $(1), for VS Code's platform $(2), in the folder $(3) as $(4).
define extension
	rm -rf $(VSCODE)/server && mkdir $(VSCODE)/server
	cp $(1) docs/settings.schema.json $(VSCODE)/server/
	cp LICENSE $(VSCODE)/
	out="$$(cd "$(3)" && pwd)/$(4)" && cd $(VSCODE) && \
		npm run --silent package -- $(VERSION) --no-update-package-json --no-git-tag-version --target $(2) --out "$$out"
endef

vsix: build $(VSCODE)/node_modules
	mkdir -p dist
	$(call extension,bin/opencode-lsp$(shell go env GOEXE),$(PLATFORM),dist,opencode-lsp.vsix)

# tree-sitter needs a C compiler for the target: the host's own, Zig's, or one named as in
# `make dist CC_darwin_arm64=oa64-clang`. Zig lacks Apple's libraries.
DIST ?= dist
ZIG_linux_amd64 = x86_64-linux-musl
ZIG_linux_arm64 = aarch64-linux-musl
ZIG_windows_amd64 = x86_64-windows-gnu
ZIG_windows_arm64 = aarch64-windows-gnu
WITH_ZIG = PATH="$(CURDIR)/.tools/zig/ziglang:$$PATH" ZIG_GLOBAL_CACHE_DIR="$(CURDIR)/.tools/zig/cache" ZIG_LOCAL_CACHE_DIR="$(CURDIR)/.tools/zig/cache"

archive = opencode-lsp_$(VERSION)_$(1)
compiler = $(or $(CC_$(1)),$(if $(filter $(HOST),$(1)),$(shell go env CC),$(ZIG_$(1):%=zig cc -target %)))
cross = $(WITH_ZIG) GOOS=$(word 1,$(subst _, ,$(1))) GOARCH=$(word 2,$(subst _, ,$(1))) $(if $(call compiler,$(1)),CGO_ENABLED=1 CC='$(call compiler,$(1))',CGO_ENABLED=0)
platform = $(subst windows,win32,$(subst amd64,x64,$(subst _,-,$(1))))

dist: $(TARGETS:%=archive-%)
	@cd "$(DIST)" && $(SHA256) $(foreach t,$(TARGETS),$(call archive,$t).tar.gz $(call archive,$t).vsix) >checksums.txt
	@printf '%s\n' $(foreach t,$(TARGETS),'$(call archive,$t).tar.gz: $(if $(call compiler,$t),with tree-sitter,without tree-sitter (a simpler scanner finds definitions))') | tee "$(DIST)/contents.txt"

archive-%: $(VSCODE)/node_modules
	@$(if $(filter zig,$(call compiler,$*)),$(MAKE) --silent $(ZIG))
	@mkdir -p "$(DIST)/$(call archive,$*)"
	$(call cross,$*) go build $(RELEASEFLAGS) $(LDFLAGS) -o "$(DIST)/$(call archive,$*)/" ./cmd/opencode-lsp
	$(call extension,"$(DIST)/$(call archive,$*)"/opencode-lsp*,$(call platform,$*),$(DIST),$(call archive,$*).vsix)
	@cp -R LICENSE $(wildcard README.md) docs "$(DIST)/$(call archive,$*)/"
	@cd "$(DIST)" && tar -czf $(call archive,$*).tar.gz $(call archive,$*) && rm -r $(call archive,$*)

clean:
	rm -rf bin dist .tools $(addprefix $(VSCODE)/,node_modules out server LICENSE)

.tools/opencode/%/opencode:
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --loglevel error $(if $(filter 1.%,$*),opencode,@opencode/cli)-$(PLATFORM)@$*)" --strip-components 2 package/bin/opencode && rm ./*.tgz
	touch $@

$(ZIG):
	python3 -m pip install --quiet --disable-pip-version-check --no-compile --upgrade --target .tools/zig ziglang==0.17.1

$(WINDOWS)/opencode.exe:
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --loglevel error @opencode/cli-windows-x64@$(word 3,$(subst /, ,$(OPENCODE))))" --strip-components 2 package/bin/opencode.exe && rm ./*.tgz
	touch $@

# Go's programs need bcryptprimitives.dll, which Wine 8 lacks. This one forwards their one call to an older name.
$(WINDOWS)/wine/installed: | $(ZIG)
	@command -v wine >/dev/null || { echo 'This target needs Wine (on Debian: apt-get install wine wine64).' >&2; exit 1; }
	mkdir -p $(@D)
	export $(WINE); wine winecfg -v win10 && wineserver -w
	printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >$(@D)/random.def
	$(WITH_ZIG) zig cc -target $(ZIG_windows_amd64) -shared -nostdlib -o $(@D)/drive_c/windows/system32/bcryptprimitives.dll $(@D)/random.def
	touch $@

.tools/corpus/rxjs:
	mkdir -p $@.part
	cd $@.part && tar -xzf "$$(npm pack --loglevel error rxjs@7.8.2)" --strip-components 2 package/src && rm ./*.tgz
	mv $@.part $@

.tools/corpus/rich:
	python3 -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --target $@ rich==14.2.0

.tools/typescript/node_modules:
	$(NPM_INSTALL) typescript@6.0.3

NPM_INSTALL = npm install --prefix $(@D) --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error

.tools/servers/gopls:
	GOBIN="$(CURDIR)/$(@D)" go install golang.org/x/tools/gopls@$(GOPLS)

.tools/servers/node_modules:
	$(NPM_INSTALL) typescript@7.1.2 pyright@1.1.414

.tools/servers/tsserver/node_modules:
	$(NPM_INSTALL) typescript@6.0.3 typescript-language-server@6.1.0

.tools/servers/ty:
	python3 -m pip install --quiet --disable-pip-version-check --upgrade --target $(@D)/python ty==1.5.0
	cp $(@D)/python/bin/ty $@

.tools/debuggers/dlv:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/go-delve/delve/cmd/dlv@v1.28.0

.tools/debuggers/debugpy-adapter:
	python3 -m venv --without-pip $(@D)/python
	python3 -m pip --python $(@D)/python/bin/python install --quiet --disable-pip-version-check debugpy==1.8.23
	ln -sf python/bin/debugpy-adapter $@

.tools/editors/installed: PACKAGES = $(EDITORS)
.tools/whisper/installed: PACKAGES = whisper.cpp=1.8.3
# MSYS2's bash, which is Git's shell on Windows.
$(WINDOWS)/shell/installed: PACKAGES = --platform win-64 m2-bash=5.2.037.2
.tools/ripgrep/installed: PACKAGES = ripgrep
.tools/zed/installed: PACKAGES = $(ZED)
.tools/linters/installed: PACKAGES = $(LINTERS)
.tools/%/installed:
	@command -v micromamba >/dev/null || { echo 'This target needs micromamba on PATH, to install from conda-forge: $(PACKAGES)' >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge $(PACKAGES)
	touch $@

.tools/whisper/ggml-tiny.bin: .tools/whisper/installed
	python3 -m pip install --quiet --disable-pip-version-check --target $(@D)/python huggingface_hub==2.9.0
	PYTHONPATH=$(@D)/python python3 $(@D)/python/bin/hf download --quiet --local-dir $(@D)/tiny openai/whisper-tiny model.safetensors config.json vocab.json preprocessor_config.json
	go run ./test/voice/ggml $(@D)/tiny $@

# Zed itself builds for wasm32-wasip2, which conda-forge lacks. The extension calls nothing of WASI's.
.tools/zed/extension.wasm: .tools/zed/installed clients/zed/Cargo.lock clients/zed/src/lib.rs
	PATH="$(CURDIR)/$(@D)/bin:$$PATH" CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER=wasm-component-ld \
		cargo build --quiet --locked --manifest-path clients/zed/Cargo.toml --target wasm32-unknown-unknown --target-dir $(@D)/target
	cp $(@D)/target/wasm32-unknown-unknown/debug/opencode_lsp_zed.wasm $@

.tools/editors/bin/gopls: .tools/editors/installed .tools/servers/gopls
	cp -f .tools/servers/gopls $@

$(VSCODE)/node_modules: $(VSCODE)/package-lock.json
	cd $(VSCODE) && npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@
