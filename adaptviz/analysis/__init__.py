"""What can be learned from models and their traces."""
