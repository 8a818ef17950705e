"""From a live Python function to a job for the transpiler.

The transpiler is C++, and sees only plain data. So `signature` finds the types of a call's arguments,
`resolve` finds the objects behind the function's free names, and a `Job` holds the result. No device is
needed.
"""
