package fourier

// This file holds Stockham's form of the fast transform, which needs no reordering, since each pass writes to a second buffer.

// These spell out Go's complex operators, whose products are fused on some CPUs.

func plus(x, y complex128) complex128  { return complex(real(x)+real(y), imag(x)+imag(y)) }
func minus(x, y complex128) complex128 { return complex(real(x)-real(y), imag(x)-imag(y)) }

func times(x, y complex128) complex128 {
	return complex(float64(real(x)*real(y))-float64(imag(x)*imag(y)), float64(real(x)*imag(y))+float64(imag(x)*real(y)))
}

func scaled(z complex128, factor float64) complex128 {
	return complex(float64(real(z)*factor), float64(imag(z)*factor))
}

// conjugate subtracts from 0, so that a real number does not print with -0j.
func conjugate(z complex128) complex128 { return complex(real(z), 0-imag(z)) }

// clockwise multiplies by -i.
func clockwise(z complex128) complex128 { return complex(imag(z), -real(z)) }

// crossed returns x - iy and x + iy.
func crossed(x, y complex128) (complex128, complex128) {
	return complex(real(x)+imag(y), imag(x)-real(y)), complex(real(x)-imag(y), imag(x)+real(y))
}

// radicesOf returns the factors of a length, one for each pass, if it is within the limits.
func radicesOf(length int) (radices []int, ok bool) {
	if length > MaxLength {
		return nil, false
	}
	for ; length%4 == 0; length /= 4 {
		radices = append(radices, 4)
	}
	for radix := 2; radix <= MaxRadix && length > 1; radix++ {
		for ; length%radix == 0; length /= radix {
			radices = append(radices, radix)
		}
	}
	return radices, length == 1
}

// A pass splits each of run interleaved transforms into radix shorter ones, which are again interleaved.
//
// Group p takes the runs p, p + groups, p + 2*groups, … of its input. The short transform across those gives the
// runs radix*p + k of its output, each times roots[p*k*step].
type pass struct {
	in, out           []complex128
	roots             []complex128
	groups, run, step int
}

// stockham transforms an interleaved batch. It returns the buffer that has the result, and then the other.
func stockham(data, spare []complex128, radices []int, roots []complex128) (result, other []complex128) {
	p := pass{in: data, out: spare, roots: roots, groups: len(roots), run: len(data) / len(roots), step: 1}
	for _, radix := range radices {
		p.groups /= radix
		switch radix {
		case 2:
			p.radix2()
		case 3:
			p.radix3()
		case 4:
			p.radix4()
		case 5:
			p.radix5()
		default:
			p.oddRadix(radix)
		}
		p.in, p.out = p.out, p.in
		p.run *= radix
		p.step *= radix
	}
	return p.in, p.out
}

func (p *pass) radix2() {
	run, gap := p.run, p.run*p.groups
	for g := range p.groups {
		in, out := p.in[g*run:], p.out[2*g*run:]
		x0, x1 := in[:run], in[gap:][:run]
		y0, y1 := out[:run], out[run:][:run]
		w := p.roots[g*p.step]
		for q := range x0 {
			a, b := x0[q], x1[q]
			y0[q], y1[q] = plus(a, b), times(minus(a, b), w)
		}
	}
}

func (p *pass) radix3() {
	const sin = 0.8660254037844386467637231707529362 // of a third of a turn
	run, gap := p.run, p.run*p.groups
	for g := range p.groups {
		in, out := p.in[g*run:], p.out[3*g*run:]
		x0, x1, x2 := in[:run], in[gap:][:run], in[2*gap:][:run]
		y0, y1, y2 := out[:run], out[run:][:run], out[2*run:][:run]
		w1, w2 := p.roots[g*p.step], p.roots[2*g*p.step]
		for q := range x0 {
			a, sum, difference := x0[q], plus(x1[q], x2[q]), minus(x1[q], x2[q])
			first, second := crossed(minus(a, scaled(sum, 0.5)), scaled(difference, sin))
			y0[q], y1[q], y2[q] = plus(a, sum), times(first, w1), times(second, w2)
		}
	}
}

func (p *pass) radix4() {
	run, gap := p.run, p.run*p.groups
	for g := range p.groups {
		in, out := p.in[g*run:], p.out[4*g*run:]
		x0, x1, x2, x3 := in[:run], in[gap:][:run], in[2*gap:][:run], in[3*gap:][:run]
		y0, y1, y2, y3 := out[:run], out[run:][:run], out[2*run:][:run], out[3*run:][:run]
		if g == 0 { // Its roots are all 1, and it is the whole of the last pass.
			for q := range x0 {
				even, odd := plus(x0[q], x2[q]), plus(x1[q], x3[q])
				first, third := crossed(minus(x0[q], x2[q]), minus(x1[q], x3[q]))
				y0[q], y1[q], y2[q], y3[q] = plus(even, odd), first, minus(even, odd), third
			}
			continue
		}
		w1, w2, w3 := p.roots[g*p.step], p.roots[2*g*p.step], p.roots[3*g*p.step]
		for q := range x0 {
			a, b, c, d := x0[q], x1[q], x2[q], x3[q]
			even, odd := plus(a, c), plus(b, d)
			first, third := crossed(minus(a, c), minus(b, d))
			y0[q] = plus(even, odd)
			y2[q] = times(minus(even, odd), w2)
			y1[q] = times(first, w1)
			y3[q] = times(third, w3)
		}
	}
}

func (p *pass) radix5() {
	const ( // of one and two fifths of a turn
		cos1, sin1 = 0.3090169943749474241022934171828191, 0.9510565162951535721164393333793821
		cos2, sin2 = -0.8090169943749474241022934171828191, 0.5877852522924731291687059546390728
	)
	run, gap := p.run, p.run*p.groups
	for g := range p.groups {
		in, out := p.in[g*run:], p.out[5*g*run:]
		x0, x1, x2, x3, x4 := in[:run], in[gap:][:run], in[2*gap:][:run], in[3*gap:][:run], in[4*gap:][:run]
		y0, y1, y2, y3, y4 := out[:run], out[run:][:run], out[2*run:][:run], out[3*run:][:run], out[4*run:][:run]
		w1, w2, w3, w4 := p.roots[g*p.step], p.roots[2*g*p.step], p.roots[3*g*p.step], p.roots[4*g*p.step]
		for q := range x0 {
			a, sum1, sum2 := x0[q], plus(x1[q], x4[q]), plus(x2[q], x3[q])
			difference1, difference2 := minus(x1[q], x4[q]), minus(x2[q], x3[q])
			y0[q] = plus(a, plus(sum1, sum2))
			first, fourth := crossed(plus(a, plus(scaled(sum1, cos1), scaled(sum2, cos2))), plus(scaled(difference1, sin1), scaled(difference2, sin2)))
			y1[q], y4[q] = times(first, w1), times(fourth, w4)
			second, third := crossed(plus(a, plus(scaled(sum1, cos2), scaled(sum2, cos1))), minus(scaled(difference1, sin2), scaled(difference2, sin1)))
			y2[q], y3[q] = times(second, w2), times(third, w3)
		}
	}
}

// oddRadix takes the short transform by its definition. It pairs j with radix - j, whose roots are conjugate.
func (p *pass) oddRadix(radix int) {
	var short [MaxRadix]complex128
	for k := range radix {
		short[k] = p.roots[k*(len(p.roots)/radix)]
	}
	var sums, differences [MaxRadix/2 + 1]complex128
	run, gap, half := p.run, p.run*p.groups, radix/2
	for g := range p.groups {
		for q := range run {
			in, out := p.in[g*run+q:], p.out[radix*g*run+q:]
			total := in[0]
			for j := 1; j <= half; j++ {
				x, y := in[j*gap], in[(radix-j)*gap]
				sums[j], differences[j] = plus(x, y), minus(x, y)
				total = plus(total, sums[j])
			}
			out[0] = total
			for k := 1; k <= half; k++ {
				even, odd, turn := in[0], complex128(0), 0
				for j := 1; j <= half; j++ {
					turn += k
					if turn >= radix {
						turn -= radix
					}
					even = plus(even, scaled(sums[j], real(short[turn])))
					odd = minus(odd, scaled(differences[j], imag(short[turn])))
				}
				low, high := crossed(even, odd)
				out[k*run] = times(low, p.roots[g*k*p.step])
				out[(radix-k)*run] = times(high, p.roots[g*(radix-k)*p.step])
			}
		}
	}
}
