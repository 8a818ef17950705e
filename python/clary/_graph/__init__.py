"""Graphs of stages, through which frames stream without leaving the device."""
