"""What trains and studies the digit networks."""
