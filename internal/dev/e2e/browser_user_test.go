package e2e

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// What a user does on a page, with real events.

const desk, phone = 1100, 360

// resize gives the page a desk's screen and mouse, or a phone's.
func (p *page) resize(width int64) {
	p.t.Helper()
	var options []chromedp.EmulateViewportOption
	if p.touch = width == phone; p.touch {
		options = append(options, chromedp.EmulateTouch)
	}
	check(p.t, chromedp.Do(p.ctx, chromedp.EmulateViewport(width, 700, options...)))
	p.await("innerWidth", fmt.Sprint(width))
}

func query(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func (p *page) awaitIn(selector, want string) {
	p.t.Helper()
	p.await(query(selector)+`?.innerText.replace(/\s+/g, " ")`, want)
}

// awaitOnScreen waits until all of an element can be seen without scrolling.
func (p *page) awaitOnScreen(selector string) {
	p.t.Helper()
	p.await("(({top, bottom}) => top >= 0 && bottom > top && bottom <= innerHeight)("+query(selector)+".getBoundingClientRect())", "true")
}

// spot scrolls to an element, and returns the point at shares of its width and height.
func (p *page) spot(selector string, across, down float64) *input.TouchPoint {
	p.t.Helper()
	p.await(query(selector)+"?.checkVisibility()", "true")
	p.evaluate(query(selector) + `.scrollIntoView({block: "center"})`)
	var box struct{ X, Y, Width, Height float64 }
	check(p.t, json.Unmarshal([]byte(p.evaluate("JSON.stringify("+query(selector)+".getBoundingClientRect())")), &box))
	return &input.TouchPoint{X: box.X + across*box.Width, Y: box.Y + down*box.Height}
}

func (p *page) click(selector string) {
	p.t.Helper()
	at := p.spot(selector, 0.5, 0.5)
	check(p.t, chromedp.Do(p.ctx, chromedp.MouseClickXY(at.X, at.Y)))
}

// typeInto also chooses among a list's options, by the start of their text.
func (p *page) typeInto(selector, keys string) {
	p.t.Helper()
	p.evaluate(query(selector) + ".focus()")
	check(p.t, chromedp.Do(p.ctx, chromedp.KeyEvent(keys)))
}

// choose picks a list's option with the arrow keys, which pass through those on the way.
func (p *page) choose(selector, option string) {
	p.t.Helper()
	steps, err := strconv.Atoi(p.evaluate(fmt.Sprintf("((list) => [...list.options].findIndex(({text}) => text === %q) - list.selectedIndex)(%s)", option, query(selector))))
	check(p.t, err)
	p.typeInto(selector, strings.Repeat(kb.ArrowDown, max(steps, 0))+strings.Repeat(kb.ArrowUp, max(-steps, 0)))
	p.await(query(selector)+".selectedOptions[0].text", option)
}

// pointAt moves the mouse to a spot, or taps it.
func (p *page) pointAt(at *input.TouchPoint) {
	p.t.Helper()
	if p.touch {
		p.finger(input.DispatchTouchEventTypeTouchStart, at)
		p.finger(input.DispatchTouchEventTypeTouchEnd)
		return
	}
	check(p.t, chromedp.Do(p.ctx, chromedp.MouseEvent(chromedp.MouseMoved, at.X, at.Y)))
}

func (p *page) drag(from, to *input.TouchPoint) {
	p.t.Helper()
	if p.touch {
		p.finger(input.DispatchTouchEventTypeTouchStart, from)
		// A browser takes a drag for scrolling only if it comes in steps.
		for _, share := range []float64{0.25, 0.5, 0.75, 1} {
			p.finger(input.DispatchTouchEventTypeTouchMove, &input.TouchPoint{X: from.X + share*(to.X-from.X), Y: from.Y + share*(to.Y-from.Y)})
		}
		p.finger(input.DispatchTouchEventTypeTouchEnd)
		return
	}
	check(p.t, chromedp.Do(p.ctx, chromedp.MouseEvent(chromedp.MousePressed, from.X, from.Y, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseMoved, to.X, to.Y, chromedp.ButtonLeft), chromedp.MouseEvent(chromedp.MouseReleased, to.X, to.Y, chromedp.ButtonLeft)))
}

func (p *page) finger(kind input.DispatchTouchEventType, points ...*input.TouchPoint) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: append([]*input.TouchPoint{}, points...)})
	check(p.t, err)
}
