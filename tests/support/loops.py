"""A loop of assertions passes if it has nothing to loop over."""


def some(items):
    items = list(items)
    assert items, "there is nothing to check"
    return items
