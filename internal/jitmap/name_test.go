package jitmap

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var nameCases = map[string]Name{
	"JS:*sum /app/a.js:2:13":                {Function: "sum", File: "/app/a.js", Line: 2, Column: 13, Tier: "turbofan"},
	"JS:^get size node:internal/url:10:3":   {Function: "get size", File: "node:internal/url", Line: 10, Column: 3, Tier: "baseline"},
	"JS:~f /srv/log in/a b.js:1:1":          {Function: "f", File: "/srv/log in/a b.js", Line: 1, Column: 1, Tier: "interpreted"},
	`JS:+'f C:\My App\a.js:3:4`:             {Function: "f", File: `C:\My App\a.js`, Line: 3, Column: 4, Tier: "maglev"},
	"JS:o*loop app.js:3:4":                  {Function: "loop", File: "app.js", Line: 3, Column: 4, Tier: "turbofan"},
	"JS:open app.js:3:4":                    {Function: "open", File: "app.js", Line: 3, Column: 4},
	"JS:*work :1:25":                        {Function: "work", Line: 1, Column: 25, Tier: "turbofan"},
	"Eval:~ my file.js:1:1":                 {Function: "<anonymous>", File: "my file.js", Line: 1, Column: 1, Tier: "interpreted"},
	"LazyCompile:*f /a.js:7":                {Function: "f", File: "/a.js", Line: 7, Tier: "turbofan"},
	"JS:fib-3-liftoff":                      {Function: "fib-3", Tier: "liftoff"},
	"Builtin:ArrayPush":                     {Function: "Builtin:ArrayPush", Builtin: true},
	"RegExp:a:1:2":                          {Function: "RegExp:a:1:2"},
	"JS::Value::get()":                      {Function: "JS::Value::get()"},
	"py::Cart.total:/srv/a:b.py":            {Function: "Cart.total", File: "/srv/a:b.py"},
	"TRACE_12::game.lua:40":                 {Function: "TRACE_12", File: "game.lua", Line: 40},
	"int[] a.B$C.<init>(int, java.lang.X)":  {Function: "a.B$C.<init>(int, java.lang.X)"},
	"Interpreter":                           {Function: "Interpreter", Builtin: true},
	"StubRoutines (1)":                      {Function: "StubRoutines (1)", Builtin: true},
	"Ljava/lang/String;::charAt(S.java:12)": {Function: "Ljava/lang/String;::charAt", File: "S.java", Line: 12},
	"$lists:map/2":                          {Function: "lists:map/2"},
	"app:run/1-CodeInfoPrologue":            {Function: "app:run/1"},
	"$global::apply_fun_shared":             {Function: "global::apply_fun_shared", Builtin: true},
	"[JIT] block in <main>@a@b.rb:11":       {Function: "block in <main>", File: "a@b.rb", Line: 11},
	"[JIT] -@@a.rb:3":                       {Function: "-@", File: "a.rb", Line: 3},
	"julia_wl_spin_23":                      {Function: "wl_spin"},
	"jfptr_wl_spin_24":                      {Function: "jfptr_wl_spin", Builtin: true},
	"TRACE-2$Cart::total$2":                 {Function: "Cart::total", Tier: "trace"},
	"JIT$Cart::total":                       {Function: "Cart::total", Tier: "function"},
	"JIT$$assign_cv":                        {Function: "JIT$$assign_cv", Builtin: true},
	"stub CreateHelper<DynamicHelper>":      {Function: "stub CreateHelper<DynamicHelper>", Builtin: true},
	"JS:geo::f(int, int)-0-turbofan":        {Function: "geo::f(int, int)-0", Tier: "turbofan"},
	"void ns::f(int)":                       {Function: "void ns::f(int)"},
	"stub<1> AllocateTemporaryEntryPoints":  {Function: "stub<1> AllocateTemporaryEntryPoints", Builtin: true},

	"int32 [App] Shop.Cart::Total(int32[])[OptimizedTier1]":        {Function: "Shop.Cart::Total(int32[])", Tier: "OptimizedTier1"},
	"instance class [Core]System.Type [App] Shop.Box`1[T]::Kind()": {Function: "Shop.Box`1[T]::Kind()"},
}

func TestParseName(t *testing.T) {
	for name, want := range nameCases {
		assert.Equal(t, want, ParseName(name), name)
		assert.Zero(t, testing.AllocsPerRun(1, func() { ParseName(name) }), name)
	}
}

var foldedCases = map[string][]string{
	"La/B;.get in La/C;.run":                       {"La/B;.get", "La/C;.run"},
	"La/C;::run->La/B$1;::<init>->Lx/Y;::get":      {"Lx/Y;::get", "La/B$1;::<init>", "La/C;::run"},
	"a.C::run(C.java:3)->a.B::get(B.java:12)":      {"a.B::get(B.java:12)", "a.C::run(C.java:3)"},
	"La/B;.get(I[La/X;)V in La/C;.run()I":          {"La/B;.get(I[La/X;)V", "La/C;.run()I"},
	"La/C;::run_[j]->La/B$$Lambda$1/9;::get_[i]":   {"La/B$$Lambda$1/9;::get_[i]", "La/C;::run_[j]"},
	"La/C;::run(C.java:-1)->La/B;::get(B.java:12)": {"La/B;::get(B.java:12)", "La/C;::run(C.java:-1)"},
}

func TestUnfold(t *testing.T) {
	for name, want := range foldedCases {
		assert.Equal(t, append([]string{"kept"}, want...), Unfold([]string{"kept"}, name))
	}
	for _, name := range []string{
		"La/B;.get", "Ptr::operator->()", "Ptr::operator->", "Ptr::operator->B::c", "JS:*f /srv/log in/a.js:1:2", "JS:~log in /a.js:1:2",
		"py::f:/a in b.py", "auto ns::f() -> ns::T", "a::f(int) in b::g(int)", "RegExp:a->b", "La/B;.get in ", "->", "La/B;.c->junk",
	} {
		assert.Equal(t, []string{name}, Unfold(nil, name))
	}
}

func FuzzName(f *testing.F) {
	for name := range nameCases {
		f.Add(name)
	}
	for name := range foldedCases {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		n := ParseName(name)
		mended := strings.Contains(name, "\xc0\x80") || hasSurrogate(name) // as the JVM writes them
		assert.True(t, mended || n.Function == "<anonymous>" || strings.Contains(name, n.Function) || strings.HasPrefix(name, "L"))
		assert.Contains(t, name, n.File)
		for _, part := range Unfold(nil, name) {
			assert.Contains(t, name, part)
		}
	})
}

func hasSurrogate(name string) bool {
	for i := range len(name) - 2 {
		if name[i] == 0xed && name[i+1]&0xe0 == 0xa0 && name[i+2]&0xc0 == 0x80 {
			return true
		}
	}
	return false
}
