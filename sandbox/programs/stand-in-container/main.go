// Stands in for every image that the sandbox has no real program for. It answers Flux's probes and takes events.
// With the argument "pause" it only waits, as the container that holds a pod's namespaces does.
// With "pause write PATH TEXT" it first writes a file, as a network plugin does.
package main

import (
	"log"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

func main() {
	if at := slices.Index(os.Args, "write"); at >= 0 {
		if err := os.WriteFile(os.Args[at+1], []byte(os.Args[at+2]), 0o644); err != nil {
			log.Fatal(err)
		}
	}
	if !slices.Contains(os.Args, "pause") {
		accept := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) })
		for _, address := range []string{":9090", ":9440"} {
			go func() { log.Print(http.ListenAndServe(address, accept)) }()
		}
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
}
