"""CLARY_VERIFY: compares the first launch of each variant with a simpler run of the same kernel.

The bindings hand over the memory as it was before and after that launch (`recorded`). The `references` run on
copies of it, and the `verifier` judges what `differences` finds.
"""

from clary._verify.verifier import watch_program

__all__ = ["watch_program"]
