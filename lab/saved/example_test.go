package saved_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"rocelab/lab"
	"rocelab/lab/saved"
	"rocelab/lab/scenario"
)

func Example() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	// The folder is reserved first, so that a bad path does not cost a run.
	folder, err := saved.Reserve(dir, saved.Run)
	if err != nil {
		log.Fatal(err)
	}
	defer folder.Close()

	file, err := scenario.Parse("one.yaml", []byte("{topology: {star: 2}, flows: [{from: h1, to: h2, size: 1MB}]}"))
	if err != nil {
		log.Fatal(err)
	}
	s, err := scenario.Resolve(file)
	if err != nil {
		log.Fatal(err)
	}
	r, err := lab.Run(context.Background(), s, lab.Options{})
	if err == nil {
		err = folder.SaveRun(r)
	}
	if err != nil {
		log.Fatal(err)
	}

	again, err := saved.LoadRun(dir)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(again.Name, "was", again.Verdict, "and delivered", again.Flows[0].Delivered)
	// Output: one was uncongested and delivered 1MB
}
