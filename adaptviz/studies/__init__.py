"""The commands that write the stored results from trained models."""
