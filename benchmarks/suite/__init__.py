"""Ten kernels, each written the obvious way for Clary and for its peers. benchmarks/kernels.py runs them."""
