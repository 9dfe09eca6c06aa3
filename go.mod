module opencode-lsp

go 1.26.0

require (
	github.com/aymanbagabas/go-udiff v0.4.2
	github.com/sergi/go-diff v1.4.5
)

require github.com/stretchr/testify v1.11.1 // indirect
