package debuginfod_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/debuginfod"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, "../../internal/testsupport/backendtest/testdata/lib.full")
	}))
	defer server.Close()
	cache, err := os.MkdirTemp("", "cache")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cache)

	client, err := debuginfod.New(debuginfod.Config{URLs: []string{server.URL}, CacheDir: cache})
	if err != nil {
		log.Fatal(err)
	}
	files := symbolize.NewFiles(client)
	defer files.Close()

	id := symbolize.FileID{BuildID: "746865204255494c4430303030206f66206c6962"}
	res, err := files.Resolver(id).Lookup(context.Background(), symbolize.Query{Addr: 0x100d})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Frames[0].Function)
	// Output: exported_BUILD0000
}
