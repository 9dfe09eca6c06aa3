package main

import "opencode-lsp/internal/testenv/model"

// tokensPerSecond paces the scripted replies, so that progress can be seen.
const tokensPerSecond = 150

// What the user types.
const (
	typedAbove = "// Free is the total from which shipping costs nothing.\nconst Free = 5000\n\n"
	discount   = `
// Discount returns cents less a percentage.
func Discount(cents, percent int) int {
	return cents - cents*percent/100
}
`
)

func explanation() model.Reply {
	return model.Reply{Rate: tokensPerSecond, Text: "`Total` returns the price of a cart, in cents.\n\n" +
		"- Each item adds its price times its quantity.\n" +
		"- An item whose quantity is zero or less is skipped, so a return cannot lower the total.\n" +
		"- An empty cart costs 0."}
}

func refactoring(hold <-chan struct{}) model.Reply {
	return model.Reply{Rate: tokensPerSecond, Hold: hold, Text: `<replacement>
// Total returns the price of all the items.
func Total(items []Item) int {
	total := 0
`, Rest: `	for _, item := range items {
		total += item.Price * max(item.Quantity, 0)
	}
	return total
}
</replacement>`}
}

// testing writes a test with a wrong expectation, runs it, and mends it.
func testing() []model.Reply {
	edit := func(old, text string) model.Reply {
		return model.Edit("cart_test.go", old, text)
	}
	run := model.Shell("go test -run Discount")
	return []model.Reply{
		model.Read("cart_test.go"),
		edit("func TestTotal", `func TestDiscount(t *testing.T) {
	if got, want := Discount(999, 10), 899; got != want {
		t.Errorf("Discount = %d, want %d", got, want)
	}
}

func TestTotal`),
		run,
		edit("899", "900"),
		run,
		{Rate: tokensPerSecond, Text: "Added TestDiscount. The discount is rounded down, so 10% off 999 leaves 900."},
	}
}
