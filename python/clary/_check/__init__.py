"""`clary check`: small programs whose answers are known, called probes, and the means to run them safely.

The probes are in `schedules`, `features` and `driver_faults`. They run in a `worker` process, which the
`supervisor` replaces if the driver takes it down, and `report` words the results.
"""
