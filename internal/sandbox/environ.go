package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/internal/project"
)

var (
	// Git fails on half of its numbered settings, so all of them go.
	secretName = lazy(`(?i)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|COOKIE|WEBHOOK)S?(_|$|\d)|(^|_)(KEYS?|PASS|PAT|AUTH|DSN|JWT)(_|$|\d)|._PWD$|` +
		`^(OPENCODE_|GIT_CONFIG_(COUNT|VALUE|PARAMETERS)|KUBECONFIG$|DBUS_|XAUTHORITY$)`)
	// secretValue matches one long word, which is no path.
	secretValue = lazy(`^[\w+=-][\w+/=.-]{23,}$`)
	// randomRun matches a part of it that changes between letters and digits more often than a name does.
	randomRun = lazy(`([A-Za-z]+\d+){3}|[A-Za-z\d]{24}`)
)

func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func isSecret(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return secretName().MatchString(name) || project.HoldsKey(value) || project.HoldsCredential(value) ||
		secretValue().MatchString(value) && randomRun().MatchString(value)
}

// Environ returns our environment without what looks like a key, by its name or its value.
func Environ() []string { return slices.DeleteFunc(project.Environ(), isSecret) }
