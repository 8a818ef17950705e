"""Turns the `ast` of a user's function into one that works in the kernel's types.

Each module's class adds some syntax to that of the one before: `expressions`, `assignments`, `statements`,
`patterns` and `comprehensions`.
"""
