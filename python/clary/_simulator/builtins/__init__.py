"""The Python for each function that a kernel can call without defining it.

A module adds its functions to the table in `calls`, and `intrinsics` finds the one for a call.
"""
