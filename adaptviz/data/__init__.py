"""Pictures, words and data sets going in."""
