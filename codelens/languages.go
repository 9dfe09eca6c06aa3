package codelens

// To add a language, add a row here and a fixture in testdata.
var languages = []Language{
	{ID: "go", aliases: "golang", files: ".go", syntax: &goSyntax, outline: &goOutline},

	// Parsed by tree-sitter. Their outline cuts regions, and stands in without cgo.
	{ID: "python", aliases: "py starlark bzl", files: ".py .pyi .pyw .bzl .star", syntax: &pythonSyntax, outline: &pythonOutline, grammar: "python"},
	{ID: "typescript", aliases: "ts", files: ".ts .mts .cts", syntax: &scriptSyntax, outline: &scriptOutline, grammar: "typescript"},
	{ID: "typescriptreact", aliases: "tsx typescript.tsx", files: ".tsx", syntax: &scriptSyntax, outline: &scriptOutline, grammar: "tsx"},
	{ID: "javascript", aliases: "js js2", files: ".js .mjs .cjs", syntax: &scriptSyntax, outline: &scriptOutline, grammar: "tsx"},
	{ID: "javascriptreact", aliases: "jsx javascript.jsx js-jsx", files: ".jsx", syntax: &scriptSyntax, outline: &scriptOutline, grammar: "tsx"},
	{ID: "rust", files: ".rs", syntax: &rustSyntax, outline: &rustOutline, grammar: "rust"},
	{ID: "java", files: ".java", syntax: &javaSyntax, outline: &javaOutline, grammar: "java"},
	{ID: "c", files: ".c", syntax: &cSyntax, outline: &cOutline, grammar: "c"},
	{ID: "cpp", aliases: "c++ cuda cuda-cpp", files: ".cc .cpp .cxx .h .hh .hpp .hxx .cu .ino", syntax: &cSyntax, outline: &cOutline, grammar: "cpp"},
	{ID: "ruby", files: ".rb .rake .gemspec gemfile rakefile", syntax: &rubySyntax, outline: &rubyOutline, grammar: "ruby"},
	{ID: "php", files: ".php .phtml", syntax: &phpSyntax, outline: &phpOutline, grammar: "php"},
	{ID: "kotlin", files: ".kt .kts", syntax: &kotlinSyntax, outline: &kotlinOutline, grammar: "kotlin"},

	// Their scripts are parsed as TypeScript.
	{ID: "vue", files: ".vue", syntax: &pageSyntax, outline: &componentOutline},
	{ID: "svelte", files: ".svelte", syntax: &pageSyntax, outline: &componentOutline},

	// Found by the scanner.
	{ID: "csharp", aliases: "c-sharp c_sharp cs c#", files: ".cs .csx", syntax: &csharpSyntax, outline: &javaOutline},
	{ID: "dart", files: ".dart", syntax: &dartSyntax, outline: &javaOutline},
	{ID: "groovy", files: ".groovy .gradle jenkinsfile", syntax: &dartSyntax, outline: &javaOutline},
	{ID: "swift", files: ".swift", syntax: &swiftSyntax, outline: &outline{
		functions: "func", constructors: "init deinit subscript", types: "class struct enum protocol actor extension", operators: true}},
	{ID: "scala", files: ".scala .sc .sbt", syntax: &kotlinSyntax, outline: &outline{
		functions: "def", types: "class object trait enum", expressions: true, operators: true}},
	{ID: "zig", files: ".zig", syntax: &zigSyntax, outline: &outline{
		functions: "fn", types: "struct enum union opaque", semicolons: true}},
	{ID: "shellscript", aliases: "sh bash zsh ksh shell", files: ".sh .bash .zsh .ksh .bashrc .zshrc .profile", syntax: &shellSyntax, outline: &outline{
		functions: "function", bare: true}},
	{ID: "perl", aliases: "cperl", files: ".pl .pm .t", syntax: &perlSyntax, outline: &outline{functions: "sub", semicolons: true}},
	{ID: "powershell", aliases: "ps1", files: ".ps1 .psm1", syntax: &powershellSyntax, outline: &outline{functions: "function filter", types: "class enum"}},
	{ID: "r", files: ".r", syntax: &hashSyntax, outline: &outline{functions: "function"}},
	{ID: "lua", aliases: "luau", files: ".lua .luau", syntax: &luaSyntax, outline: &outline{block: byEnd, functions: "function"}},
	{ID: "elixir", files: ".ex .exs", syntax: &elixirSyntax, outline: &outline{
		block: byEnd, functions: "def defp defmacro defmacrop", types: "defmodule defprotocol defimpl"}},
	{ID: "julia", files: ".jl", syntax: &juliaSyntax, outline: &outline{block: byEnd, functions: "function macro", types: "struct"}},
	{ID: "gdscript", files: ".gd", syntax: &pythonSyntax, outline: &outline{block: byIndent, functions: "func", types: "class"}},

	// Comments only.
	{ID: "markdown", aliases: "gfm", files: ".md .markdown", syntax: &syntax{blocks: htmlComment, quotes: []quote{
		{open: "```", close: "```", lines: true, raw: true}, {open: "~~~", close: "~~~", lines: true, raw: true}, {open: "`", close: "`", raw: true}}}},
	{ID: "html", aliases: "mhtml", files: ".html .htm", syntax: &pageSyntax},
	{ID: "xml", aliases: "nxml", files: ".xml .svg .xsl", syntax: &syntax{blocks: htmlComment, quotes: []quote{
		{open: "<![CDATA[", close: "]]>", lines: true, raw: true}, double}}},
	{ID: "css", files: ".css", syntax: &syntax{blocks: cComment, quotes: plainQuotes}},
	{ID: "scss", aliases: "sass less", files: ".scss .sass .less", syntax: &slashSyntax},
	{ID: "json5", aliases: "json jsonc", files: ".json5", syntax: &slashSyntax}, // of two rows with one name, Detect takes the later
	{ID: "json", aliases: "jsonc", files: ".json .jsonc", syntax: &slashSyntax},
	{ID: "proto", aliases: "protobuf proto3", files: ".proto", syntax: &slashSyntax},
	{ID: "yaml", aliases: "yml dockercompose", files: ".yaml .yml", syntax: &syntax{comments: "#", spaced: true, special: yamlScalar, specials: `|>"'`}},
	{ID: "toml", files: ".toml", syntax: &syntax{comments: "#", quotes: []quote{
		triple, {open: "'''", close: "'''", lines: true, raw: true}, double, {open: "'", close: "'", raw: true}}}},
	{ID: "makefile", aliases: "make", files: ".mk makefile gnumakefile", syntax: &hashSyntax},
	{ID: "dockerfile", aliases: "docker", files: "dockerfile containerfile", syntax: &shellSyntax},
	{ID: "terraform", aliases: "hcl tfvars", files: ".tf .hcl .tfvars", syntax: &syntax{comments: "# //", blocks: cComment, quotes: []quote{double}, heredoc: "<<"}},
	{ID: "nix", files: ".nix", syntax: &syntax{comments: "#", blocks: cComment, quotes: []quote{{open: "''", close: "''", lines: true, raw: true}, longDouble}}},
	{ID: "ini", aliases: "dosini conf", files: ".ini .cfg .conf", syntax: &syntax{comments: "# ;", spaced: true, quotes: []quote{double}}},
	{ID: "sql", aliases: "mysql plsql", files: ".sql", syntax: &syntax{comments: "--", blocks: cComment, quotes: []quote{rawSingle, double}}},
	{ID: "haskell", aliases: "elm purescript", files: ".hs .elm .purs", syntax: &syntax{comments: "--", blocks: []pair{{"{-", "-}"}}, nested: true, quotes: []quote{triple, double}, chars: true}},
	{ID: "ocaml", files: ".ml .mli", syntax: &syntax{blocks: []pair{{"(*", "*)"}}, nested: true, quotes: []quote{longDouble}, chars: true}},
	{ID: "lisp", aliases: "clojure scheme racket elisp emacs-lisp commonlisp fennel", files: ".lisp .clj .cljs .cljc .scm .rkt .el .fnl", syntax: &syntax{comments: ";", escapes: true, quotes: []quote{longDouble}}},
	{ID: "erlang", files: ".erl .hrl", syntax: &syntax{comments: "%", quotes: plainQuotes}},
	{ID: "latex", aliases: "tex plaintex", files: ".tex .sty", syntax: &syntax{comments: "%", escapes: true}},
	{ID: "vim", aliases: "viml", files: ".vim .vimrc", syntax: &syntax{special: vimComment, specials: `"`, quotes: plainQuotes}},
}

var (
	cComment    = []pair{{"/*", "*/"}}
	htmlComment = []pair{{"<!--", "-->"}}

	double     = quote{open: `"`, close: `"`}
	single     = quote{open: "'", close: "'"}
	longDouble = quote{open: `"`, close: `"`, lines: true}
	longSingle = quote{open: "'", close: "'", lines: true}
	rawSingle  = quote{open: "'", close: "'", lines: true, raw: true}
	triple     = quote{open: `"""`, close: `"""`, lines: true}
	rawTriple  = quote{open: `"""`, close: `"""`, lines: true, raw: true}
	template   = quote{open: "`", close: "`", lines: true, code: "${"}
	rubyDouble = quote{open: `"`, close: `"`, lines: true, code: "#{"}

	plainQuotes  = []quote{double, single}
	pythonQuotes = []quote{triple, {open: "'''", close: "'''", lines: true}, double, single}

	unknownSyntax = syntax{comments: "// # -- ; %", blocks: []pair{{"/*", "*/"}, {"<!--", "-->"}, {"(*", "*)"}}, spaced: true, quotes: plainQuotes}
	slashSyntax   = syntax{comments: "//", blocks: cComment, quotes: plainQuotes}
	hashSyntax    = syntax{comments: "#", quotes: plainQuotes, letters: "."}
	tagSyntax     = syntax{blocks: htmlComment, quotes: []quote{{open: `"`, close: `"`, lines: true, raw: true}, rawSingle}, letters: "-"}
	pageSyntax    = syntax{comments: "//", blocks: []pair{{"<!--", "-->"}, {"/*", "*/"}}, spaced: true, quotes: []quote{double, single, template}}

	goSyntax     = syntax{comments: "//", blocks: cComment, quotes: []quote{double, single, {open: "`", close: "`", lines: true, raw: true}}}
	pythonSyntax = syntax{comments: "#", quotes: pythonQuotes, docstrings: true}
	scriptSyntax = syntax{comments: "//", blocks: cComment, quotes: []quote{double, single, template}, letters: "$#", special: regex, specials: "/"}
	rustSyntax   = syntax{comments: "//", blocks: cComment, nested: true, quotes: []quote{longDouble}, chars: true, special: hashString, specials: "rbc"}
	javaSyntax   = syntax{comments: "//", blocks: cComment, quotes: []quote{triple, double, single}, letters: "$"}
	cSyntax      = syntax{comments: "//", blocks: cComment, quotes: []quote{double}, chars: true, special: cSpecial, specials: "#RLuU"}
	rubySyntax   = syntax{comments: "#", blocks: []pair{{"=begin", "\n=end"}}, quotes: []quote{rubyDouble, longSingle}, letters: "?!", heredoc: "<<", special: rubySpecial, specials: "/%$?"}
	phpSyntax    = syntax{comments: "// #", blocks: cComment, quotes: []quote{longDouble, longSingle}, letters: "$", heredoc: "<<<", special: phpSpecial, specials: "<?#"}
	kotlinSyntax = syntax{comments: "//", blocks: cComment, nested: true, quotes: []quote{rawTriple, {open: `"`, close: `"`, code: "${"}, {open: "`", close: "`", raw: true}}, chars: true}
	csharpSyntax = syntax{comments: "//", blocks: cComment, quotes: plainQuotes, special: csharpSpecial, specials: `#@$"`}
	dartSyntax   = syntax{comments: "//", blocks: cComment, quotes: pythonQuotes, letters: "$"}
	swiftSyntax  = syntax{comments: "//", blocks: cComment, nested: true, quotes: []quote{triple, {open: `"`, close: `"`, code: `\(`}}, special: hashString, specials: "#"}
	zigSyntax    = syntax{comments: "//", quotes: []quote{double, single, {open: `\\`, raw: true}}}
	luaSyntax    = syntax{comments: "--", quotes: plainQuotes, special: luaLong, specials: "[-"}
	elixirSyntax = syntax{comments: "#", quotes: []quote{triple, rubyDouble, single}, letters: "?!"}
	juliaSyntax  = syntax{comments: "#", blocks: []pair{{"#=", "=#"}}, nested: true, quotes: []quote{triple, longDouble}, chars: true, letters: "!"}
	perlSyntax   = syntax{comments: "#", spaced: true, blocks: []pair{{"=pod", "\n=cut"}, {"=head", "\n=cut"}}, quotes: plainQuotes, heredoc: "<<", special: regex, specials: "/"}
	shellSyntax  = syntax{comments: "#", spaced: true, escapes: true, letters: "-:.", heredoc: "<<", looseHeredoc: true, quotes: []quote{
		{open: `"`, close: `"`, lines: true, code: "$("}, {open: "$'", close: "'", lines: true}, rawSingle}}
	powershellSyntax = syntax{comments: "#", blocks: []pair{{"<#", "#>"}}, letters: "-", quotes: []quote{
		{open: `@"`, close: "\n\"@", lines: true, raw: true}, {open: "@'", close: "\n'@", lines: true, raw: true}, {open: `"`, close: `"`, raw: true}, rawSingle}}
)

var (
	goOutline        = outline{functions: "func", types: "type"}
	pythonOutline    = outline{block: byIndent, functions: "def", types: "class", modifiers: "async"}
	scriptOutline    = outline{functions: "function", types: "class interface enum", modifiers: "export default async abstract", bare: true}
	componentOutline = outline{block: byBraces}
	rustOutline      = outline{functions: "fn", types: "struct enum union trait", extensions: "impl", modules: "mod", modifiers: "pub async", semicolons: true}
	javaOutline      = outline{types: "class interface enum record struct mixin", bare: true, semicolons: true}
	cOutline         = outline{types: "class struct union enum", modifiers: "static typedef", bare: true, semicolons: true}
	rubyOutline      = outline{block: byEnd, functions: "def", types: "class module"}
	phpOutline       = outline{functions: "function", types: "class interface trait enum", modifiers: "final abstract", semicolons: true}
	kotlinOutline    = outline{functions: "fun", types: "class interface object", modifiers: "data suspend", expressions: true}
)
