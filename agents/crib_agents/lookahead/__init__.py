"""Kernels that look ahead. Each starts from a view, so none can read a hidden card."""
