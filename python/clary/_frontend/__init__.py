"""From a live Python function to a job for the transpiler.

The transpiler is C++, and sees only plain data. So `signature` finds the types of a call's arguments,
`resolve` finds the values behind the function's free names, `objects` describes each, and a `Job` holds the
result. `passing` chooses which of those values each launch passes, and which are compiled in. No device is
needed.
"""
