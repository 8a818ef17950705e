"""`clary.profile()` and CLARY_PROFILE.

python/bindings/profiler.cpp does the recording. This starts and stops it, and makes the table and the trace.
Work that Python does in the runtime's place is noted by `with _core.HostWork(kind, name):`.
"""
