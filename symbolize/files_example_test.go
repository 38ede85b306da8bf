package symbolize_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/symreplay/symreplay/symbolize"
)

const exampleBuildID = "746865204255494c4430303030206f66206c6962"

// A backend names file offsets that were sampled on other hosts.
func ExampleFiles_LookupAll() {
	files := symbolize.NewFiles(symbolize.NewDirFinder("../internal/testsupport/backendtest/testdata"), symbolize.WithBudget(256<<20))
	defer files.Close()

	results, err := files.LookupAll(context.Background(), []symbolize.Request{
		{File: symbolize.FileID{BuildID: exampleBuildID, Path: "/lib.stripped"}, Offset: 0x1000},
		{File: symbolize.FileID{BuildID: "0badc0de", Path: "/lib.stripped"}, Offset: 0x1000},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, res := range results {
		for _, frame := range res.Frames {
			fmt.Println(frame.Function, frame.File, frame.Line)
		}
	}
	fmt.Println(files.Stats().Misses)
	// Output:
	// inlined_BUILD0000 /src/lib.c 6
	// hidden_BUILD0000 /src/lib.c 11
	// map[wrong-build:1]
}

// A store of one's own is a function.
func ExampleFinderFunc() {
	upload, err := os.ReadFile("../internal/testsupport/backendtest/testdata/lib.full")
	if err != nil {
		log.Fatal(err)
	}
	store := map[string][]byte{exampleBuildID: upload}

	files := symbolize.NewFiles(symbolize.FinderFunc(func(_ context.Context, id symbolize.FileID, want symbolize.Kind) (symbolize.Source, error) {
		if data, ok := store[id.BuildID]; ok && want == symbolize.KindBinary {
			return symbolize.Source{Data: data}, nil
		}
		return symbolize.Source{}, fs.ErrNotExist
	}))
	defer files.Close()

	res, err := files.Resolver(symbolize.FileID{BuildID: exampleBuildID}).Lookup(context.Background(), symbolize.Query{Addr: 0x100d})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Frames[0].Function)
	// Output: exported_BUILD0000
}
