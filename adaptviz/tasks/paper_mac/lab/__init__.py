"""What trains the paper's MAC."""
