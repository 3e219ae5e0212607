"""Java's regular expressions: parsed once, then written for RE2 where that means the same, and else for `regex`."""
