"""Seeing inside: traces, separability, gradient checks, plots and the report."""
