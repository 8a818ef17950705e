"""Gradients of functions that launch kernels."""
