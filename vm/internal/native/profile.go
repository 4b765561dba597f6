package native

// several stands for the callee of a call that has had more than one.
const several = -1

// NoteCallee says which function a call of a closure has called. Tasks may race here: all that they can spoil is a guess.
func (e *Engine) NoteCallee(site uint32, fn int) {
	switch seen := e.callees[site].Load(); seen {
	case 0:
		e.callees[site].Store(int32(fn) + 1)
	case int32(fn) + 1, several:
	default:
		e.callees[site].Store(several)
	}
}

// profile is an Engine as a translate.Profile.
type profile struct{ *Engine }

func (p profile) IsPure(imported int) bool { return p.imports[imported].Pure }

func (p profile) LibraryName(imported int) string { return p.imports[imported].LibraryName }

func (p profile) Callee(fn, pc int) (id int, seen bool) {
	noted := p.callees[int(p.starts[fn])+pc].Load()
	return int(noted) - 1, noted > 0
}
