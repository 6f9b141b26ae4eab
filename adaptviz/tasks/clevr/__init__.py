"""CLEVR."""
