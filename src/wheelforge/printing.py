"""Make users' text safe to show."""


def printable(text: object) -> str:
    """Spell out control characters and direction marks, which could rewrite what is around them."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in whole)
