package symbolize_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/symreplay/symreplay/symbolize"
)

const sampleLibrary = "../internal/testsupport/backendtest/testdata/lib.full"

func ExampleBinary_WriteIndex() {
	binary, err := symbolize.Open(sampleLibrary)
	if err != nil {
		log.Fatal(err)
	}
	defer binary.Close()
	var written bytes.Buffer
	if err := binary.WriteIndex(context.Background(), &written); err != nil {
		log.Fatal(err)
	}

	index, err := symbolize.OpenIndex("lib.index", written.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()
	res, _ := index.Lookup(context.Background(), symbolize.Query{Addr: 0x100d})
	fmt.Println(res.Frames[0].Function, res.Frames[0].Line)
	// Output: exported_BUILD0000 16
}

func ExampleWithIndexes() {
	dir, err := os.MkdirTemp("", "indexes")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	uploads := symbolize.FinderFunc(func(context.Context, symbolize.FileID, symbolize.Kind) (symbolize.Source, error) {
		return symbolize.Source{Path: sampleLibrary}, nil
	})

	// The second Files has no Finder, and needs none.
	for _, finder := range []symbolize.Finder{uploads, nil} {
		files := symbolize.NewFiles(finder, symbolize.WithIndexes(symbolize.NewIndexDir(dir, 10<<30), "acme"))
		id := symbolize.FileID{BuildID: "746865204255494c4430303030206f66206c6962"}
		res, _ := files.Resolver(id).Lookup(context.Background(), symbolize.Query{Addr: 0x100d})
		fmt.Println(res.Frames[0].Function, files.Stats().IndexesMade)
		_ = files.Close()
	}
	// Output:
	// exported_BUILD0000 1
	// exported_BUILD0000 0
}

func ExampleFunctions_Addr() {
	binary, err := symbolize.Open(sampleLibrary)
	if err != nil {
		log.Fatal(err)
	}
	defer binary.Close()
	functions, err := binary.Functions()
	if err != nil {
		log.Fatal(err)
	}
	addr, err := functions.Addr("exported_BUILD0000+0x4")
	fmt.Printf("%#x %v\n", addr, err)
	// Output: 0x1011 <nil>
}
