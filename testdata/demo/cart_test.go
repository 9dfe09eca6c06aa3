package shop

import "testing"

func TestTotal(t *testing.T) {
	if got := Total([]Item{{Price: 250, Quantity: 2}}); got != 500 {
		t.Errorf("Total = %d, want 500", got)
	}
}
