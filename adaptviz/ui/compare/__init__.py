"""Compare: models side by side, from their evaluations."""
