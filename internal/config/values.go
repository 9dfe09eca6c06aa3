package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"

	"opencode-lsp/internal/xslices"
)

// A setter stores a JSON value, or changes nothing and says what is wrong
// with it. It never quotes the value, which may hold a secret.
type setter func(value any) error

func mustBe(what string) error { return errors.New("it must be " + what) }

func typed[T any](to *T, what string) setter {
	return func(value any) error {
		v, ok := value.(T)
		if !ok {
			return mustBe(what)
		}
		*to = v
		return nil
	}
}

func oneOf(to *string, options ...string) setter {
	return func(value any) error {
		s, _ := value.(string)
		if s = spelled(s, options); s == "" {
			last := len(options) - 1
			return mustBe(`"` + strings.Join(options[:last], `", "`) + `" or "` + options[last] + `"`)
		}
		*to = s
		return nil
	}
}

// spelled returns the known name that differs from name only in letter case, or "".
func spelled(name string, known []string) string {
	if slices.Contains(known, name) {
		return name
	}
	return xslices.Last(known, func(k string) bool { return strings.EqualFold(k, name) })
}

func number[T int | float64](to *T, least T) setter {
	return func(value any) error {
		n, ok := value.(float64)
		n = min(n, math.MaxInt32)
		if ok && float64(T(n)) == n && T(n) >= least {
			*to = T(n)
			return nil
		}
		if _, whole := any(least).(int); whole {
			return mustBe(fmt.Sprintf("a whole number, %v or more", least))
		}
		return mustBe(fmt.Sprintf("a number, %v or more", least))
	}
}

func names(to *[]string) setter {
	return func(value any) error {
		list, ok := value.([]any)
		all := make([]string, len(list))
		for i := 0; ok && i < len(list); i++ {
			all[i], ok = list[i].(string)
		}
		if !ok {
			return mustBe("a list of names, or [] for none")
		}
		*to = all
		return nil
	}
}

// executable refuses a relative path, which would name a file of whatever project is open.
func executable(to *string) setter {
	return func(value any) error {
		path, ok := value.(string)
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(path), "~/") {
			path = filepath.Join(home, path[2:])
		}
		if !ok || path != "" && !filepath.IsAbs(path) && filepath.Base(path) != path {
			return mustBe("an absolute path, or the name of a program on PATH")
		}
		*to = path
		return nil
	}
}

// commandLine takes an executable, or a list of one and its arguments.
func commandLine(to *[]string, what string) setter {
	return func(value any) error {
		if program, ok := value.(string); ok {
			value = []any{program}
		}
		var command []string
		if names(&command)(value) != nil || len(command) == 0 || command[0] == "" {
			return mustBe(what)
		} else if err := executable(&command[0])(command[0]); err != nil {
			return err
		}
		*to = command
		return nil
	}
}

func choiceKeys(c *Choice) map[string]setter {
	return map[string]setter{
		"agent":   typed(&c.Agent, "a string"),
		"variant": typed(&c.Variant, "a string"),
		"model": func(value any) error {
			model, ok := value.(string)
			if provider, name, _ := strings.Cut(model, "/"); !ok || model != "" && (provider == "" || name == "") {
				return mustBe(`"provider/model", as "opencode models" lists them`)
			}
			c.setModel(model)
			return nil
		},
	}
}

func unknown(kind, name string, known []string) error {
	if meant := closest(name, known); meant != "" {
		return fmt.Errorf("there is no such %s, but there is %q", kind, meant)
	}
	return fmt.Errorf("there is no such %s", kind)
}

// closest returns the known name that name is a slip for, or "".
func closest(name string, known []string) string {
	differ := diffmatchpatch.New()
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]byte(strings.ToLower(s))))) }
	if swapped := xslices.Last(known, func(k string) bool { return letters(k) == letters(name) }); swapped != "" {
		return swapped
	}
	for _, k := range known {
		allowed := len(k) / 3
		if len(name) <= len(k)+allowed && differ.DiffLevenshtein(differ.DiffMain(strings.ToLower(name), strings.ToLower(k), false)) <= allowed {
			return k
		}
	}
	return ""
}
