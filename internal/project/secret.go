package project

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// HoldsKey reports whether content holds a private key in PEM, OpenSSH, PGP,
// PuTTY or age form. Code that only names such a header does not.
func HoldsKey(content string) bool {
	// Encrypted and PGP keys have a few header lines before the key itself.
	const reach, shortestLine = 400, 40
	if !strings.Contains(content, "KEY") && !strings.Contains(content, "Lines: ") { // which is quicker to rule out
		return false
	}
	for _, mark := range []string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines: ", "AGE-SECRET-KEY-1"} {
		for _, rest, found := strings.Cut(content, mark); found; _, rest, found = strings.Cut(rest, mark) {
			for run := range strings.FieldsFuncSeq(rest[:min(len(rest), reach)], notBase64) {
				// A path or a row of slashes has no digit, or no capital.
				if len(run) >= shortestLine && strings.ContainsAny(run, "0123456789") && run != strings.ToLower(run) {
					return true
				}
			}
		}
	}
	return false
}

func notBase64(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '/' || r > '9') && r != '+'
}

// NamesSecrets reports whether a path is of a kind that often holds credentials.
func NamesSecrets(path string) bool {
	return !strings.HasSuffix(path, ".example") && HasPart(path, "*.env", ".env.*", ".envrc", ".dev.vars", ".ssh", ".aws", ".gnupg", ".kube", ".docker",
		".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", "id_rsa", "id_ecdsa", "id_ed25519", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks",
		"auth.json", "credentials*", ".credentials*", "secret", "secrets", ".secret*", "secret.*", "secrets.*", "*.tfvars", "*.tfstate", "token", ".token", "*-token")
}

// credential matches a setting that is named like one and has a value, and a URL with a password.
var credential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(token|secret|passw(or)?d|api.?key|(access|secret|private).?key|_auth|authorization)["']?[ \t]*[:=][ \t]*["']?[^\s"'{\[$,]|://[^/\s:@]*:[^/\s@]+@|://[^/\s:@]{16,}@`)
})

// HoldsCredential reports whether a text seems to give a password or a token.
func HoldsCredential(content string) bool { return credential().MatchString(content) }

// WithoutCredentials returns a configuration file without the lines that give one.
func WithoutCredentials(content string) string {
	return strings.Join(slices.DeleteFunc(strings.SplitAfter(content, "\n"), HoldsCredential), "")
}

// literal matches a credential in a program, where any other value is only an expression.
var literal = sync.OnceValue(func() *regexp.Regexp {
	const name = `(token|secret|passw(or)?d|api.?key|(access|secret|private).?key)["']?`
	return regexp.MustCompile(`(?i)(` + name + `\]?[ \t]*(:?=>?|:)|define\(\s*["']\w*` + name + `,)[ \t]*["'][^\s"'{$][^\s"']{3,}["']|://[^/\s:@]*:[^/\s@]+@`)
})

// tokenPrefixes are how some issuers mark their tokens.
const tokenPrefixes = "sk-|sk_live_|rk_live_|ghp_|gho_|ghs_|ghu_|github_pat_|glpat-|xoxb-|xoxp-|npm_|hf_|AIza|AKIA"

// issued matches such a token, and a password in XML.
var issued = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(` + tokenPrefixes + `)[\w-]{20,}|<password>[^<$]`)
})

// givesCredential tries the patterns only on lines that have one of their words, as they are slow.
func givesCredential(name, content string) bool {
	if len(content) > MaxSecretSize {
		return false
	}
	setting := credential
	if IsSource(name) && !Matches(path.Base(name), "*.sh", "*.md") || path.Ext(name) == ".html" {
		setting = literal
	}
	lower := strings.ToLower(content)
	words := slices.DeleteFunc(strings.Split("token|secret|passw|key|auth|@|"+strings.ToLower(tokenPrefixes), "|"), func(word string) bool {
		return !strings.Contains(lower, word)
	})
	for line := range strings.Lines(content) {
		lower := strings.ToLower(line)
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) }) && (setting().MatchString(line) || issued().MatchString(line)) {
			return true
		}
	}
	return false
}

// StoresCredentials reports whether both a file's name and its text say that it is
// a store of credentials. That counts whatever git says, and where there is no git, but not among tests' data.
func StoresCredentials(name, content string) bool {
	return !IsSource(name) && NamesSecrets(path.Base(name)) && !IsInstalled(name) && !inTestData(name) && givesCredential(name, content)
}

func inTestData(name string) bool {
	return HasPart(path.Dir(name), "test", "tests", "testdata", "*fixture*", "__tests__", "spec", "examples")
}

// IsForTests reports whether a path is that of a test, or of data or helpers for tests.
func IsForTests(name string) bool {
	return inTestData(name) || HasPart(name, "testing", "testutil*", "testcert*", "test_*", "test-data", "*_test.*", "*.test.*", "*.spec.*", "*test.java", "conftest.py", "e2e")
}

// MaxSecretSize is the size of the largest file that is taken for a store of credentials.
const MaxSecretSize = 64 << 10

// LooksSecret reports whether a file seems to hold credentials, by its name or its
// text. Projects commit many such files, so it counts only for those that git ignores.
func LooksSecret(name, content string) bool {
	if IsInstalled(name) || IsGenerated(path.Dir(name)) && !NamesSecrets(path.Base(name)) {
		return false
	}
	named := NamesSecrets(name)
	if IsSource(name) && !HasPart(name, "secrets", ".secret*") { // code about tokens is common, and holds none
		named = named && Matches(path.Base(name), "secret.*", "secrets.*", "credentials.*", ".*")
	}
	return named || !IsOutput(name) && givesCredential(name, content)
}
