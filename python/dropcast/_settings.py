"""How the values of the DROPCAST variables, and of the options that stand for them, are spelt."""

ON = ("1", "on", "true", "yes")
OFF = ("0", "off", "false", "no", "none")


def folded(text: str) -> str:
    """Letter case and spaces do not matter in a setting."""
    return "".join(text.split()).lower()
