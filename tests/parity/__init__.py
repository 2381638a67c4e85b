"""Builds an explaunch config in PyTorch, trains both, and compares the results."""
