package main

import (
	"embed"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

//go:embed tasks
var taskFiles embed.FS

const mark = "▶"

// A task is one request, with what it takes to judge the result.
type task struct {
	name, action, instruction string
	language                  *language
	code                      string
	first, last               int // the marked lines, counted from 1
	checks                    []string
	reference                 string // a reply that solves it
}

func loadTasks() ([]task, error) {
	var tasks []task
	for _, l := range languages {
		data, err := taskFiles.ReadFile("tasks/" + l.name + ".txtar")
		if err != nil {
			return nil, err
		}
		for _, f := range txtar.Parse(data).Files {
			t := task{name: l.name + "-" + f.Name, language: l}
			request, rest, _ := strings.Cut(string(f.Data), "\n== file\n")
			code, rest, _ := strings.Cut(rest, "== checks\n")
			checks, reference, ok := strings.Cut(rest, "\n== reference\n")
			if !ok || !strings.Contains(code, mark) {
				return nil, fmt.Errorf("task %s lacks a part or a mark", t.name)
			}
			t.action, t.instruction, _ = strings.Cut(request, " ")
			t.code, t.checks, t.reference = strings.ReplaceAll(code, mark, ""), strings.Split(checks, "\n"), reference
			parts := strings.Split(code, mark)
			t.first = 1 + strings.Count(parts[0], "\n")
			t.last = 1 + strings.Count(strings.Join(parts[:len(parts)-1], ""), "\n")
			tasks = append(tasks, t)
		}
	}
	return tasks, nil
}
