package opencode

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"

	"github.com/stretchr/testify/require"
)

// A spec is an OpenAPI document.
type spec struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*schema }
}

type operation struct {
	Parameters []struct {
		Name   string
		Schema *schema
	}
	RequestBody struct{ Content content }
	Responses   map[string]struct{ Content content }
}

type content map[string]struct{ Schema *schema }

type schema struct {
	Ref                  string `json:"$ref"`
	AnyOf, OneOf, AllOf  []*schema
	Properties           map[string]*schema
	Items                *schema
	AdditionalProperties json.RawMessage
	Enum                 []any
}

// forms returns the alternatives that some schemas stand for.
func (s *spec) forms(schemas ...*schema) []*schema {
	var all []*schema
	for _, one := range schemas {
		switch {
		case one == nil:
		case one.Ref != "":
			all = append(all, s.forms(s.Components.Schemas[one.Ref[strings.LastIndex(one.Ref, "/")+1:]])...)
		default:
			all = append(append(all, one), s.forms(slices.Concat(one.AnyOf, one.OneOf, one.AllOf)...)...)
		}
	}
	return all
}

// inside returns the schemas of a field or, for "", of a list's or a map's values.
func (s *spec) inside(schemas []*schema, field string) (found []*schema) {
	for _, form := range s.forms(schemas...) {
		for name, property := range form.Properties {
			if strings.EqualFold(name, field) {
				found = append(found, property)
			}
		}
		if field == "" {
			var values schema
			_ = json.Unmarshal(form.AdditionalProperties, &values) // it may be a boolean
			found = append(found, form.Items, &values)
		}
	}
	return found
}

// missing returns the fields in a value, or in its type where it is empty, that no schema has.
func (s *spec) missing(where string, v reflect.Value, schemas []*schema) (paths []string) {
	field := func(name string, v reflect.Value) {
		if found := s.inside(schemas, name); len(found) > 0 {
			paths = append(paths, s.missing(where+"."+name, v, found)...)
		} else {
			paths = append(paths, where+"."+name)
		}
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return s.missing(where, v.Elem(), schemas)
	case reflect.Struct:
		for _, f := range reflect.VisibleFields(v.Type()) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); !f.Anonymous && name == "" {
				field(f.Name, v.FieldByIndex(f.Index))
			} else if !f.Anonymous {
				field(name, v.FieldByIndex(f.Index))
			}
		}
	case reflect.Slice, reflect.Map:
		if body, ok := v.Interface().(object); ok {
			for name, value := range body {
				field(name, reflect.ValueOf(value))
			}
		} else if objects, ok := v.Interface().([]object); ok {
			for _, one := range objects {
				paths = append(paths, s.missing(where, reflect.ValueOf(one), s.inside(schemas, ""))...)
			}
		} else {
			return s.missing(where, reflect.Zero(v.Type().Elem()), s.inside(schemas, ""))
		}
	default:
	}
	return paths
}

// check returns what a call uses that the spec does not have.
func (s *spec) check(method, path string, body, result any) []string {
	path, query, _ := strings.Cut(path, "?")
	op, ok := s.Paths[path][strings.ToLower(method)]
	for template, operations := range s.Paths {
		fits := slices.EqualFunc(strings.Split(template, "/"), strings.Split(path, "/"), func(a, b string) bool { return a == b || strings.HasPrefix(a, "{") })
		if found, has := operations[strings.ToLower(method)]; !ok && has && fits {
			op, ok = found, true
		}
	}
	if !ok {
		return []string{method + " " + path}
	}
	missing := slices.Concat(
		s.missing("body", reflect.ValueOf(body), []*schema{op.RequestBody.Content["application/json"].Schema}),
		s.missing("result", reflect.ValueOf(result), []*schema{op.Responses["200"].Content["application/json"].Schema}),
	)
	values, _ := url.ParseQuery(query)
	for _, parameter := range op.Parameters {
		delete(values, parameter.Name)
		delete(values, parameter.Name+"[directory]")
	}
	for name := range values {
		missing = append(missing, "?"+name)
	}
	for i := range missing {
		missing[i] += fmt.Sprintf(" in %s %s", method, path)
	}
	return missing
}

// Every route, parameter and field that we use is in the running server's own spec.
func TestContract(t *testing.T) {
	f := newFixture(t)
	var s spec
	require.NoError(t, f.oc.Call(f.ctx, "GET", map[bool]string{false: "/openapi.json", true: "/doc"}[f.oc.V1], nil, &s))
	_, err := f.Connect(f.ctx, nil)
	require.NoError(t, err)
	var mu sync.Mutex
	var missing []string
	routes := 0
	f.conn.api.trace = func(method, path string, body, result any) {
		mu.Lock()
		defer mu.Unlock()
		routes++
		missing = append(missing, s.check(method, path, body, result)...)
	}

	// Only what is sent and the type of what is read matter, so most of these go to a session that is not there.
	ref := sessionRef{f.dir, f.task(say("done")).with(agent.OnlyOurs, fixed("read", "")).succeed().Session}
	gone := runSpec{sessionRef: sessionRef{f.dir, "ses_missing"}, agent: "careful", model: "test/other", variant: "low", prompt: append(agent.Text("text"), picture(t, 1)), rules: []policy.Rule{deny("*")}}
	command, other := gone, gone
	command.command, other.sessionRef = &agent.Invocation{Name: "plain"}, ref
	require.NoError(t, f.do(f.ctx, func(ctx context.Context, conn *connection) error {
		v := conn.protocol
		_, _ = v.templates(ctx, f.dir, "plain")
		_, _ = v.sessions(ctx, f.dir, "word")
		_, _ = v.fork(ctx, gone.sessionRef, newMessageID())
		_, _ = v.session(ctx, ref)
		_, _ = v.history(ctx, ref)
		_, _ = v.busy(ctx, ref)
		_, _ = v.providers(ctx, f.dir)
		_, _ = v.authorize(ctx, f.dir, "missing", "0", object{})
		_, _ = v.asked(ctx, ref)
		_, _ = v.keptFrom(ctx, ref)
		_, _ = v.interrupt(ctx, ref)
		_, _ = v.spending(ctx, f.dir, []time.Time{time.Unix(1, 0)})
		_, _ = v.quotas(ctx, f.dir)
		_, _, _ = v.configFiles(ctx, f.dir, f.getenv)
		_, _ = v.toggle(ctx, f.dir, "missing", "connect"), v.signInServer(ctx, f.dir, "missing", func(context.Context, string, string) error { return nil })
		_, _, _ = v.resume(ctx, other, sessionInfo{}), v.setRules(ctx, ref, gone.rules), v.withdraw(ctx, f.dir, "missing")
		_, _, _ = v.send(ctx, gone), v.send(ctx, command), v.compact(ctx, gone)
		var asks []*inputRequest
		switch v := v.(type) {
		case v1:
			asks = []*inputRequest{v.permission(f.dir, "per_missing", agent.Permission{}), v.questions(f.dir, "que_missing", nil)}
		case v2:
			_, _ = v.generate(ctx, conn.info.Version, modelRef{"test", "missing", "low"}, "text")
			_, _ = v.steer(ctx, gone.sessionRef, newMessageID(), gone.prompt), v.unsteer(ctx, gone.sessionRef, newMessageID())
			asks = []*inputRequest{v.permission(gone.session, "per_missing", agent.Permission{}), v.form(v2Form{ID: "frm_missing", SessionID: gone.session})}
		}
		for _, request := range asks {
			_, _ = request.accept(ctx, nil), request.refuse(ctx, "no")
		}
		return nil
	}))
	require.NoError(t, f.Rename(f.ctx, f.dir, ref.session, "Named"))
	require.NoError(t, f.Delete(f.ctx, f.dir, ref.session))
	f.Close()
	if f.oc.V1 { // 2.x's spec does not describe its events
		events := s.Paths["/global/event"]["get"].Responses["200"].Content["text/event-stream"].Schema
		missing = append(missing, s.missing("event", reflect.ValueOf(v1Event{}), []*schema{events})...)
	}
	require.Greater(t, routes, 25)
	// These are inside objects that the spec leaves open.
	require.Empty(t, slices.DeleteFunc(missing, func(path string) bool {
		return policy.Match("*.headers.Authorization *", path) || policy.Match("body.tools.*", path) || policy.Match("*.Metadata.* *", path) ||
			policy.Match("*.Native.Phase *", path) || policy.Match("*.APIKey *", path)
	}))
}
