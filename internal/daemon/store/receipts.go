package store

import (
	"slices"

	"weir/message/wire"
)

// MaxReceipts is how many receipts are kept. It is far below the 65,535 packet ids
// after which a broker must reuse one.
const MaxReceipts = 4096

// Receipt identifies a message whose effects are stored, should the broker send it again.
type Receipt struct {
	ID   uint16
	Hash uint64
}

// Receipts are those of the last messages from one connection.
type Receipts struct {
	// Link says which broker and client they belong to.
	Link string
	// List has the oldest first.
	List []Receipt
}

// receiptBook keeps the latest receipts, and knows which of them the log lacks.
type receiptBook struct {
	link string
	// list may hold up to twice MaxReceipts, so that it is seldom moved.
	list    []Receipt
	unsaved int
	// wasReset says that the log's receipts no longer count.
	wasReset bool
}

// pressing reports whether the log's receipts would mislead: they are void, or too far behind.
func (b *receiptBook) pressing() bool { return b.wasReset || b.unsaved == MaxReceipts }

func (b *receiptBook) markSaved() { b.wasReset, b.unsaved = false, 0 }

func (b *receiptBook) latest(n int) []Receipt {
	return b.list[len(b.list)-min(n, len(b.list), MaxReceipts):]
}

func (b *receiptBook) add(r Receipt) {
	if len(b.list) == 2*MaxReceipts {
		b.list = slices.Delete(b.list, 0, MaxReceipts)
	}
	b.list, b.unsaved = append(b.list, r), min(b.unsaved+1, MaxReceipts)
}

// encode appends the rest of a recordReceipts: the whole book, or what is new in it.
func (b *receiptBook) encode(out *wire.Encoder, whole bool) {
	list := b.latest(b.unsaved)
	if out.Bool(whole); whole {
		out.Text(b.link)
		list = b.latest(MaxReceipts)
	}
	out.Len(len(list))
	for _, r := range list {
		out.Uint(uint64(r.ID))
		out.Uint(r.Hash)
	}
}

func (b *receiptBook) decode(in *wire.Decoder) {
	if in.Bool() {
		*b = receiptBook{link: in.Text()}
	}
	for range in.Len() {
		b.add(Receipt{ID: uint16(in.Uint()), Hash: in.Uint()})
	}
	b.unsaved = 0
}

// Receipts returns the last MaxReceipts. Damage to the log leaves none.
func (s *Store) Receipts() Receipts {
	return Receipts{Link: s.receipts.link, List: slices.Clone(s.receipts.latest(MaxReceipts))}
}

// AddReceipt notes a message that the engine has taken. It is stored with the next
// change of any other kind, since a message without effects may as well be taken again.
func (s *Store) AddReceipt(r Receipt) { s.receipts.add(r) }

// ResetReceipts starts an empty list for a link, as of the next Commit.
func (s *Store) ResetReceipts(link string) {
	old := &s.receipts
	*old = receiptBook{link: link, wasReset: old.pressing() || link != old.link || len(old.list) > old.unsaved}
}

func (s *Store) saveReceipts(log *logFile, whole bool) {
	out := s.begin(recordReceipts)
	s.receipts.encode(out, whole)
	log.append(out.Bytes)
}
