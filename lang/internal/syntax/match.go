package syntax

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"
)

// This file parses a match. Its patterns are read as expressions, which the checker tells apart.

const armHint = "an arm looks like Circle(r) if r > 0 => value, or has a block after its `=>`"

// startsMatch reports whether the word match at i is followed by a value and a block of arms.
// Anywhere else it is a name. No block of statements starts like that, since a lambda's `=>` follows a `fn`.
func (p *parser) startsMatch(i, end int) bool {
	if i+1 == end || p.tokens[i+1].text == "{" || p.tokens[i+1].kind == tokOperator && p.tokens[i+1].text != "-" {
		return false
	}
	for i++; i < end; i++ {
		switch t := &p.tokens[i]; {
		case t.text == "{" && endsOperand(forGrammar(&p.tokens[i-1], i-1)):
			return p.holdsArms(i)
		case t.kind == tokOpen:
			i = p.partner(i)
		case t.kind == tokNewline || t.kind == tokClose || t.kind == tokAssign || t.text == "," || t.text == ";" || t.text == "match":
			return t.text == "match" && p.tokens[i-1].text == "match" && p.startsMatchOver(i, end)
		}
	}
	return false
}

// startsMatchOver is for a match whose value starts with a variable of that name.
func (p *parser) startsMatchOver(i, end int) bool {
	return i+1 < end && p.tokens[i+1].text == "{" && p.holdsArms(i+1) || p.startsMatch(i, end)
}

func (p *parser) holdsArms(open int) bool {
	end := p.partner(open)
	for i := p.skipNewlines(open+1, end); i < end; i++ {
		switch t := &p.tokens[i]; {
		case t.text == "=>":
			return true
		case t.kind == tokOpen:
			i = p.partner(i)
		case t.text == "fn" || t.text == ";" || t.kind == tokNewline && !continues(forGrammar(&p.tokens[i-1], i-1)):
			return false
		}
	}
	return false
}

func (p *parser) matchExpr(g *gMatch) Expr {
	m := &Match{exprNode: exprNode{spanOf(g.Keyword).To(spanOf(g.Arms))}, X: p.expr(g.X)}
	for _, tokens := range p.itemsOf(g.Arms) {
		if arm := p.arm(tokens); arm != nil {
			m.Arms = append(m.Arms, arm)
		}
	}
	return m
}

// itemsOf cuts what a block holds at its commas and line ends.
func (p *parser) itemsOf(block lexer.Token) (items [][]lexer.Token) {
	end := p.partner(indexOf(block))
	for i := indexOf(block) + 1; i < end; {
		var tokens []lexer.Token
		tokens, i = p.statementAt(i, end)
		items = append(items, splitAtCommas(tokens)...)
	}
	return items
}

func (p *parser) arm(tokens []lexer.Token) *Arm {
	depth := 0
	arrow := slices.IndexFunc(tokens, func(t lexer.Token) bool {
		depth += bracketStep(t)
		return depth == 0 && t.Value == "=>"
	})
	if arrow <= 0 || arrow == len(tokens)-1 {
		p.fail(spanOf(tokens[0]).To(spanOf(tokens[len(tokens)-1])), "this is not an arm of a `match`", armHint)
		return nil
	}
	if tokens[0].Value == "case" && arrow > 1 && tokens[1].Type != tokOpen && tokens[1].Value != "if" {
		p.fail(spanOf(tokens[0]), "an arm has no `case`", armHint)
		return nil
	}
	head, body := match(p, patternRule, tokens[:arrow]), p.statement(tokens[arrow+1:])
	if head == nil || body == nil {
		return nil
	}
	block, isBlock := body.(*Block)
	if !isBlock {
		block = &Block{stmtNode{body.Where()}, []Stmt{body}}
	}
	return &Arm{Pattern: p.expr(head.Pattern), Guard: p.expr(head.Guard), Body: block}
}
