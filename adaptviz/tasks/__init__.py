"""One folder a task, reached through `registry`."""
