package testbed

import (
	"net"
	"sync"
)

// Proxy is a TCP link to one address that can be cut, taken down or slowed.
type Proxy struct {
	listener net.Listener
	target   string
	shape    Shape
	workers  sync.WaitGroup

	mutex sync.Mutex
	down  bool
	open  []net.Conn
}

// NewProxy forwards connections to the target until Close.
func NewProxy(target string, shape Shape) (*Proxy, error) {
	listener, err := net.Listen("tcp", FreeAddress())
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, shape: shape}
	p.workers.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.forward(client)
		}
	})
	return p, nil
}

// Address returns where the proxy listens.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

func (p *Proxy) forward(client net.Conn) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.down {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	p.open = append(p.open, client, server)
	for _, ends := range [][2]net.Conn{{client, server}, {server, client}} {
		p.workers.Go(func() {
			p.shape.carry(ends[0], ends[1])
			_ = ends[0].Close()
		})
	}
}

// Connections counts those let through since the last cut.
func (p *Proxy) Connections() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.open) / 2
}

// Cut ends every connection, dropping what is on its way.
func (p *Proxy) Cut() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, conn := range p.open {
		if tcp, isTCP := conn.(*net.TCPConn); isTCP {
			_ = tcp.SetLinger(0)
		}
	}
	for _, conn := range p.open { // closing one end closes the other, which must reset too
		_ = conn.Close()
	}
	p.open = nil
}

// SetDown cuts the link and keeps it down, or lets connections through again.
func (p *Proxy) SetDown(down bool) {
	p.mutex.Lock()
	p.down = down
	p.mutex.Unlock()
	if down {
		p.Cut()
	}
}

// Close ends the proxy.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.SetDown(true)
	p.workers.Wait()
}
