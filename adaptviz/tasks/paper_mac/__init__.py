"""The MAC of the paper."""
