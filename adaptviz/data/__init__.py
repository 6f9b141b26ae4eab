"""Readers of public data sets' files, which tasks and users' own models share."""
