package up_test

import (
	"fmt"
	"log"
	"os/exec"

	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/up"
)

// This needs root.
func Example() {
	layer, err := scenario.Parse("lab.yaml", []byte(`
topology: {star: {hosts: 2}}
link: {rate: 100Mbps}
hosts: {h1: {netns: left}, h2: {netns: right}}
`))
	if err != nil {
		log.Fatal(err)
	}
	s, err := scenario.ResolveOpen(layer)
	if err != nil {
		log.Fatal(err)
	}
	lab, err := up.Start(s, up.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer lab.Close()

	from, to := lab.Hosts()[0], lab.Hosts()[1]
	err = exec.Command("ip", "netns", "exec", from.Netns, "ping", "-c", "1", "-W", "30", to.IPv4.String()).Run()
	fmt.Println(to.IPv4, "answered:", err == nil)

	r, err := lab.Result(up.Outcome{Ended: result.Finished})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(r.Verdict, "with", r.Total.Drops, "drops")
}
