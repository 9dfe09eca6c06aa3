package shop

type Item struct {
	Name  string
	Cents int
	Count int
}

func Total(items []Item) int {
	sum := 0
	for i := 0; i < len(items); i++ {
		sum = sum + items[i].Cents*items[i].Count
	}
	return sum
}

func Label(item Item) string {
	return item.Title
}
