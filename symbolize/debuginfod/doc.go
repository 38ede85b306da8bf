// Package debuginfod fetches binaries and debug files by build ID from servers
// that speak elfutils' debuginfod protocol. A [Client] is a [symbolize.Finder]:
//
//	client, err := debuginfod.New(debuginfod.Config{URLs: []string{"http://debuginfod:8002"}})
//	if err != nil {
//		return err
//	}
//	files := symbolize.NewFiles(client)
//
// Only the servers in Config.URLs are asked, and they learn the build IDs that
// are looked up. [ConfigFromEnv] takes them from DEBUGINFOD_URLS.
//
// A server is not trusted to be quick, brief or right. A download is kept only
// if it arrives in time, within the size limit, whole, and with the build ID
// that was asked for.
package debuginfod
