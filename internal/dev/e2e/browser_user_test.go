package e2e

import (
	"encoding/json"
	"fmt"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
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
		p.finger(input.DispatchTouchEventTypeTouchMove, to)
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
