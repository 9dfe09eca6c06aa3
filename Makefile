# Everything that the targets need is installed under .tools.
PLATFORM = $(shell node -p 'process.platform + "-" + process.arch')

.PHONY: build
build:
	go build -o bin/opencode-lsp ./cmd/opencode-lsp

.tools/opencode/%/opencode:
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --silent $(if $(filter 1.%,$*),opencode,@opencode/cli)-$(PLATFORM)@$*)" --strip-components 2 package/bin/opencode && rm ./*.tgz
	touch $@
