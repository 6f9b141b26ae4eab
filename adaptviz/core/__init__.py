"""Traces, evaluations, the model protocol, and their file formats."""
