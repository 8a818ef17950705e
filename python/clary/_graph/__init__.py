"""Graphs of stages, through which frames stream without leaving the device.

A frame is one array of a series, such as an image of a stack. `graph` runs the stages, `syntax` and
`graph_file` read them from text, and each kind of stage has a module of its own.
"""
