"""The world of everyday photos: what a detector finds in them, and questions about that."""
