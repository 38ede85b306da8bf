package page_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/page"
	"github.com/symreplay/symreplay/symbolize/recording"
)

func ExamplePage() {
	const demo = "../../internal/cli/demo/recording"
	rec, err := recording.Open(demo+"/perf.data.gz", symbolize.WithRoot(demo))
	if err != nil {
		log.Fatal(err)
	}
	defer rec.Close()
	p := page.Page{Title: "The demo", Fold: symbolize.FoldInlined}
	if err := p.AddAll(context.Background(), rec); err != nil {
		log.Fatal(err)
	}
	var html strings.Builder // or a file, or an http.ResponseWriter
	if err := p.Write(&html); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(html.String(), "<h1>The demo</h1>"))
	// Output: true
}
