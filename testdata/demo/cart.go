// Package shop prices a shopping cart.
package shop

// An Item is one line of a cart. Prices are in cents.
type Item struct {
	Price    int
	Quantity int
}

// Total returns the price of all the items.
func Total(items []Item) int {
	total := 0
	for i := 0; i < len(items); i++ {
		if items[i].Quantity > 0 {
			total = total + items[i].Price*items[i].Quantity
		}
	}
	return total
}
