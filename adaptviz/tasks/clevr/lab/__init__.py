"""What trains and studies the CLEVR models."""
