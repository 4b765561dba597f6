// Package host compiles, runs, saves and resumes Godwit programs on this
// machine. It opens no connection; package cluster adds moving.
//
// Each line here also returns an error to check:
//
//	runtime, err := host.NewRuntime(host.Funcs{"shout": strings.ToUpper})
//	program, err := runtime.Compile(`return shout("godwit")`)
//	job, err := program.Start(host.Options{MaxSteps: 1_000_000})
//	defer job.Close()
//	word, err := host.Result[string](ctx, job)
//
// [Funcs] gives a program Go functions, and [Call] calls the program's own. A job
// has no files, commands, network or output until [Options] gives them. [Job.Save]
// turns it into bytes, from which [Runtime.Resume] goes on in any process. A bound
// function that returns [ErrWaiting] holds the job until [Job.Answer].
//
// Later releases keep what docs/embedding.md shows, and what that needs:
// testdata/api.txt is the list. [Inspection] and the calls that give one,
// [Job.Seed] and [Program.Disassemble] serve the godwit command, and are no promise.
package host
