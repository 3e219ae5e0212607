"""The widths of Java's numbers, and the lengths of its strings."""

LOW_32, LOW_64 = 2**32 - 1, 2**64 - 1


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
